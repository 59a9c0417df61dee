// The two fixed-point passes on the integer tensor cores. task.h describes the scheme.
//
// The block copies the source and stores the results together. In between, each warp takes its own
// tiles through both passes: the first one's results, packed to bytes, are already the second one's
// operand, and wait in a ring of the warp's own.
//
// Unless its weights are too many to keep, the loop neither loads from global memory nor spills.
// Such loads return in order, behind every background copy that the multiprocessor has under way.
#include "core/fixed_point.h"
#include "cuda/common/launch.cuh"
#include "cuda/families/mma/drain.cuh"
#include "cuda/families/mma/first_pass.cuh"
#include "cuda/families/mma/second_pass.cuh"

namespace tvr::cuda {
namespace {

template <int kLimbs, bool kVerticalFirst, int kVariant>
__device__ __forceinline__ void resize_part(SharedAddress memory, tvr_dtype dtype) {
  constexpr MmaVariant kSizes = kMmaVariants[kVerticalFirst][kVariant];
  constexpr int kTiles = kSizes.tiles, kRound = kMmaWarps * kFirstTile, kStep = kSlab / kPacket;
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Part& part = shared_pointer<Block>(memory)->part;
  const Source<kVerticalFirst> source(memory, part);
  const auto rounding_of = [](const MmaPass& pass) {
    return Rounding{kLimbs == 3 ? kMostFractionBits : uniform(__ldg(pass.bits))};
  };

  // The warps take the strip's tiles in turn.
  const int warp = uniform(threadIdx.x / kWarp);
  const int32_t own_tiles = uniform((part.values - warp * kFirstTile + kRound - 1) / kRound);
  const auto offsets = [&] {
    return shared_pointer<Block>(memory)->offsets[fresh(threadIdx.x) / kWarp];
  };
  FirstTile<kLimbs, kVerticalFirst, kSizes.slabs> tiles[kTiles];
#pragma unroll
  for (int m = 0; m < kTiles; ++m) {
    const int32_t value = m < own_tiles ? warp * kFirstTile + m * kRound : 0;
    const int32_t start = tiles[m].open(task, source, part.value + value);
    if (threadIdx.x % kWarp == 0) offsets()[m] = start - part.origin;
  }
  __syncwarp();
  const Rounding rounding = rounding_of(task.first);
  uint32_t products[4] = {};
#pragma unroll
  for (int j = 0; j < 4 && !kVerticalFirst; ++j) products[j] = fresh(source.product_offset(j));
  const Rounding second_rounding = rounding_of(task.second);
  const auto ring = [&] {
    return memory + task.rings_at + fresh(threadIdx.x) / kWarp * task.ring.bytes;
  };

  // A turn stores the results of the one before, takes a step of the first pass unless tiles of the
  // second are still waiting, and makes those that it can. Three pairs of buffers take turns too.
  enum Pair : uint32_t { kStages = 1, kFragments = 2, kResults = 4 };
  uint32_t swapped = 0;
  constexpr uint32_t kSpare = ~0u;
  const auto in_use = [&](Pair pair, int32_t at, int32_t bytes, uint32_t which = 0) {
    return memory + at + ((swapped ^ which) & pair ? bytes : 0);
  };
  const auto stage = [&](uint32_t which = 0) {
    return in_use(kStages, kMmaHeaderBytes, task.stage_bytes, which);
  };
  const auto fragments = [&](uint32_t which = 0) {
    return in_use(kFragments, task.fragments_at, task.batch_bytes, which);
  };
  const auto results = [&] { return in_use(kResults, task.results_at, task.result_bytes); };
  int32_t packet = uniform(part.packet), tile = uniform(part.tile), staged = 0;
#pragma unroll 1
  for (;;) {
    const bool done = tile == part.end_tile;
    const bool drains = done || staged >= (kVerticalFirst ? staged_tiles(true) : 1);
    const int32_t room = staged_tiles(kVerticalFirst) - (kVerticalFirst && !drains ? staged : 0);
    const int32_t lane = fresh(threadIdx.x) % kWarp;  // asks for the tile so far ahead
    const bool asks = lane < min(min(task.batch, room), part.end_tile - tile);
    const SharedAddress asked = fresh(fragments() + lane * task.second.slabs * kFragmentsBytes);
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
    const int32_t ready = asks ? ready_after(shared_pointer<Limbs>(asked)) : INT32_MAX;
    const bool steps = !__any_sync(~0u, done || ready <= packet);
    if (steps) {
      packet += kStep;
      source.fetch(packet * kPacket, stage(kSpare));
    }
    const int32_t count = __popc(__ballot_sync(~0u, ready <= packet));
    if (count > 0) fetch_fragments(task, {tile + count, part.end_tile}, fragments(kSpare));

    if (drains) {
      const int32_t value = (tile - staged) * kSecondTile;
      const int32_t values = min(staged * kSecondTile, task.second.values - value);
      drain<kVerticalFirst>(memory, dtype,
                            kVerticalFirst
                                ? Results{results(), part.value, part.values, value, values}
                                : Results{results(), value, values, part.value, part.values});
      if (done) return;
      if constexpr (kVerticalFirst) {
        __syncthreads();
      } else {
        swapped ^= kResults;
      }
    }
    if (drains || !kVerticalFirst) staged = 0;

    if (steps) {
      const SharedAddress lines = uniform(stage());
      swapped ^= kStages;
      const uint32_t thread = fresh(threadIdx.x);
      const SharedAddress to =
          ring() + task.ring.place(packet - kStep + thread % 4, thread % kWarp / 4);
      const int32_t* const offset = offsets();
      source.with_alignment([&](auto alignment) {
#pragma unroll
        for (int m = 0; m < kTiles; ++m) {
          if (m >= own_tiles) break;
          *shared_pointer<OperandA>(to + m * kPacketBytes) =
              tiles[m].template filter<alignment.value>(task, source, lines, offset[m], products,
                                                        rounding);
        }
      });
      __syncwarp();
    }

    const SecondPass<kLimbs, kVerticalFirst, kTiles> second{ring(), own_tiles, task.second.slabs,
                                                            task.result_row_bytes, second_rounding};
    SharedAddress weights = fragments() + fresh(threadIdx.x) % kWarp * sizeof(Limbs);
    SharedAddress to = results() + second.offset(staged);
    if (count > 0) swapped ^= kFragments;
    tile += count;
    staged += count;
#pragma unroll 1
    for (int32_t i = count; i > 0; --i) {
      second.filter(weights, to);
      weights += second.slabs * kFragmentsBytes;
      to += kSecondTile * second.second_step();
    }
  }
}

// Finds what the part reads of the slice at `part.src`, and starts to copy it.
template <int kLimbs, bool kVerticalFirst>
__device__ __forceinline__ void open_part(SharedAddress memory, tvr_dtype dtype, Part part) {
  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Job& job = task.job;
  const Axis &first = kVerticalFirst ? job.y : job.x, &second = kVerticalFirst ? job.x : job.y;
  const int32_t ready = ready_after(as_global(task.fragments) +
                                    int64_t{part.end_tile - 1} * task.second.slabs * 2 * kWarp);
  const int32_t last_start = start_of(task, part.value + part.values - 1);
  part.origin = start_of(task, part.value) & -task.alignment;
  part.packet = __ldg(task.first_packets + part.tile);
  const int32_t end =
      min(last_start + task.first.bytes_of(first.taps), task.first.bytes_of(first.source));
  part.src += part.origin * (kVerticalFirst ? job.src.y : 1);
  part.length = end - part.origin;
  part.end_line = min(ready * kPacket, task.second.bytes_of(second.source));
  const Source<kVerticalFirst> source(memory, part);
  const int32_t line = part.packet * kPacket;
  part.first_lead = source.first_lead(line);
  part.safe = source.safe_lines(line);
  if (threadIdx.x == 0) shared_pointer<Block>(memory)->part = part;

  source.fetch(line, memory + kMmaHeaderBytes);
  fetch_fragments(task, {part.tile, part.end_tile}, memory + task.fragments_at);
  __syncthreads();
  with_constant<variant_for(kVerticalFirst, kMostSlabs) + 1>(
      uniform(task.variant),
      [&](auto variant) { resize_part<kLimbs, kVerticalFirst, variant.value>(memory, dtype); });
}

template <int kLimbs>
__device__ __forceinline__ void find_part(const AnyTasks& tasks, const Store& store) {
  uint32_t block = blockIdx.x;
  const SharedAddress memory = uniform(shared_address(dynamic_shared()));
  const auto* found = reinterpret_cast<const int4*>(&tasks.find(block));
  if (threadIdx.x < sizeof(Task) / kChunk)
    shared_pointer<int4>(memory)[threadIdx.x] = found[threadIdx.x];
  __syncthreads();

  const MmaTask& task = shared_pointer<Block>(memory)->task;
  const Job& job = task.job;
  Part part{};
  part.value = task.strips.split(block) * task.strip_values;
  part.values = min(task.strip_values, task.first.values - part.value);
  uint32_t image = task.all_slices.split(block);
  const int32_t channel = task.slices.split(image);
  const Band band = task.bands[block];
  if (uniform(band.end - band.begin) == 0) return;
  part.tile = band.begin / 2;
  part.end_tile = band.end / 2;
  part.src = static_cast<const char*>(job.src.data) + image * job.src.n + channel * job.src.c;
  part.dst = static_cast<char*>(job.dst.data) +
             (image * job.dst.n + channel * job.dst.c) * element_size(store.to);
  if (store.lookup != nullptr) copy_lookup(task, store, channel);
  if constexpr (kLimbs == 3) {
    if (uniform(int{task.vertical_first()})) {
      return open_part<kLimbs, true>(memory, store.to, part);
    }
  }
  open_part<kLimbs, false>(memory, store.to, part);
}

template <int kLimbs>
__global__ void __launch_bounds__(kMmaThreads, kMmaResidents)
    mma_kernel(const __grid_constant__ AnyTasks tasks, const Store store) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  __trap();  // the planner never sends work here
#else
  find_part<kLimbs>(tasks, store);
#endif
}

}  // namespace

void launch_mma(const Work& work, const Grid& grid) {
  const auto kernel = [&] {
    switch (work.host->as<MmaTask>().job.y.arithmetic) {
      case Arithmetic::kTorchvision: return mma_kernel<2>;  // 16 bits, and always rows first
      case Arithmetic::kPillow: return mma_kernel<3>;       // always kMostFractionBits
      case Arithmetic::kFloat: break;
    }
    fail(TVR_ERROR_INTERNAL, "the tensor-core kernel lacks this arithmetic");
  }();
  Geometry geometry = geometry_of(grid, kMmaThreads, work);
  geometry.most_shared_bytes = kMaxSharedBytesFromSm80;
  start("mma", kernel, geometry, AnyTasks(work), work.store);
}

}  // namespace tvr::cuda
