// The two fixed-point passes on the integer tensor cores. task.h describes the scheme.
//
// The block copies the source and stores the results together. In between, each warp takes its own
// tiles through both passes: the first one's results, packed to bytes, are already the second one's
// operand, and wait in a ring of the warp's own.
#include "core/fixed_point.h"
#include "cuda/common/launch.cuh"
#include "cuda/families/mma/drain.cuh"
#include "cuda/families/mma/source.cuh"

namespace tvr::cuda {
namespace {

// A block's part of its task.
struct Part {
  int32_t value, values;  // of the first pass
  int32_t origin;         // the first input that it reads
  Band tiles;             // of the second pass
  int32_t packet;         // the first that it makes
  int32_t channel;
  char* dst;
};

// The input, in bytes along a line, that the window of a value's pixel starts at.
__device__ __forceinline__ int32_t start_of(const MmaTask& task, uint32_t value) {
  task.first.lanes.split(value);
  return __ldg(task.firsts + value) * task.first.pitch.value;
}

// The weights of one of the two values of a tile that a thread holds: rows g and g + 8 of operand A
// are values 2g and 2g + 1.
class String {
 public:
  String() = default;
  __device__ __forceinline__ String(const MmaTask& task, int32_t tile, int32_t tile_start,
                                    int half) {
    const int32_t value =
        min(tile + static_cast<int>(threadIdx.x % kWarp / 4) * 2 + half, task.first.values - 1);
    uint32_t output = value;
    const int32_t lane = task.first.lanes.split(output);
    words_ = task.strings + int64_t{output} * task.string_words;
    skew_ = tile_start - (start_of(task, value) + lane);
  }

  // Those that meet the four bytes at `offset` in the tile.
  __device__ __forceinline__ Limbs at(int32_t offset, uint32_t length) const {
    const int32_t byte = skew_ + offset;
    Limbs pair[2] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const uint32_t word = (byte >> 2) + i;
      if (word < length) pair[i] = load_global(words_ + word);
    }
#pragma unroll
    for (int l = 0; l < 3; ++l)
      pair[0].of[l] = __funnelshift_r(pair[0].of[l], pair[1].of[l], byte * 8);
    return pair[0];
  }

 private:
  const Limbs* words_;
  int32_t skew_;
};

// One of a warp's tiles of the first pass.
template <int kLimbs, bool kVerticalFirst, int kSlabs>
class FirstTile {
 public:
  using Lines = Source<kVerticalFirst>;

  __device__ __forceinline__ void open(const MmaTask& task, const Lines& source, const Part& part,
                                       int32_t value) {
    const int32_t start = start_of(task, value) & -source.alignment();
    offset_ = start - part.origin;
#pragma unroll
    for (int half = 0; half < 2; ++half) strings_[half] = {task, value, start, half};
#pragma unroll
    for (int k = 0; k < kSlabs; ++k) fetch_slab(task, source, k, weights_[k]);
  }

  // The tile's results for the 32 lines in `stage`. `products` is Source::product_offset().
  template <int kAlignment>
  __device__ __forceinline__ OperandA filter(const MmaTask& task, const Lines& source,
                                             SharedAddress stage, const uint32_t (&products)[4],
                                             int32_t slabs, Rounding rounding) const {
    // Two products at a time leave more registers, unless all four share their loads.
    constexpr int kAtOnce = kVerticalFirst || kSlabs == 0 ? 4 : 2;
    OperandA packed{};
#pragma unroll
    for (int first = 4 - kAtOnce; first >= 0; first -= kAtOnce) {
      LimbSums<kLimbs> sums[kAtOnce] = {};
#pragma unroll
      for (auto& sum : sums) sum.of[0] = rounding.half();
      const auto add_slab = [&](int k, const OperandA(&weights)[kLimbs]) {
        OperandB bytes[4];
        if constexpr (kVerticalFirst) source.read_columns(stage, offset_ + k * kSlab, bytes);
#pragma unroll
        for (int j = 0; j < kAtOnce; ++j) {
          if constexpr (!kVerticalFirst) {
            bytes[j] =
                Lines::template read_row<kAlignment>(stage + offset_ + products[first + j], k);
          }
          sums[j].add(weights, bytes[j]);
        }
      };
      if constexpr (kSlabs == 0) {
#pragma unroll 1
        for (int k = 0; k < slabs; ++k) {
          OperandA weights[kLimbs];
          fetch_slab(task, source, k, weights);
          add_slab(k, weights);
        }
      } else {
#pragma unroll
        for (int k = 0; k < kSlabs; ++k) {
          if (k <= 4 || k < slabs) add_slab(k, weights_[k]);
        }
      }
#pragma unroll
      for (int j = kAtOnce - 2; j >= 0; j -= 2) {
        const Sums low = sums[j].total(), high = sums[j + 1].total();
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          uint32_t& word = packed.words[i / 2 + i % 2 * 2];
          word = rounding.pack(word, high.at[i], low.at[i]);
        }
      }
    }
    return packed;
  }

 private:
  __device__ __forceinline__ void fetch_slab(const MmaTask& task, const Lines& source, int slab,
                                             OperandA (&weights)[kLimbs]) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Limbs limbs =
          strings_[i % 2].at(slab * kSlab + source.word_offset(i / 2), task.string_words);
#pragma unroll
      for (int l = 0; l < kLimbs; ++l) weights[l].words[i] = limbs.of[l];
    }
  }

  int32_t offset_;  // from the part's origin
  String strings_[2];
  OperandA weights_[kSlabs > 0 ? kSlabs : 1][kLimbs];
};

__device__ __forceinline__ Fragment load_fragment(const Limbs* first_half) {
  const Limbs a = load_global(first_half), b = load_global(first_half + kWarp);
  return {{{a.of[0], a.of[1]}, {a.of[2], a.of[3]}, {b.of[0], b.of[1]}},
          static_cast<int32_t>(b.of[2]),
          static_cast<int32_t>(b.of[3])};
}

__device__ __forceinline__ void wait_for_stage(int32_t stages) {
  if (stages == 2) {
    wait_for_copies<0>();
  } else if (stages == 3) {
    wait_for_copies<1>();
  } else {
    wait_for_copies<2>();
  }
  __syncthreads();
}

template <bool kMayConvert, int kLimbs, bool kVerticalFirst, int kVariant>
__device__ __forceinline__ void resize_part(const MmaTask& task, const Store& store,
                                            const Part& part, Source<kVerticalFirst>& source) {
  constexpr MmaVariant kSizes = kMmaVariants[kVariant];
  constexpr int kTiles = kSizes.tiles, kStaged = staged_values(kVerticalFirst);
  const SharedAddress memory = shared_address(dynamic_shared());
  const int warp = uniform(threadIdx.x / kWarp), g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
  const auto rounding_of = [](const MmaPass& pass) {
    return Rounding{kLimbs == 3 ? kMostFractionBits : uniform(__ldg(pass.bits))};
  };
  const Rounding first_rounding = rounding_of(task.first),
                 second_rounding = rounding_of(task.second);

  // The warps take the strip's tiles in turn.
  const auto value_of = [&](int m) { return (m * kMmaWarps + warp) * kFirstTile; };
  const int own_tiles =
      uniform((part.values - value_of(0) + kMmaWarps * kFirstTile - 1) / (kMmaWarps * kFirstTile));
  const auto has = [&](int m) { return m < own_tiles; };
  FirstTile<kLimbs, kVerticalFirst, kSizes.slabs> tiles[kTiles];
#pragma unroll
  for (int m = 0; m < kTiles; ++m)
    tiles[m].open(task, source, part, part.value + (has(m) ? value_of(m) : 0));
  uint32_t products[4] = {};
#pragma unroll
  for (int j = 0; j < 4 && !kVerticalFirst; ++j) products[j] = fresh(source.product_offset(j));

  const SharedAddress ring =
      uniform(memory + task.rings_at + warp * task.ring_packets * task.ring_step);
  const auto in_ring = [&](uint32_t place, int m) {
    return shared_pointer<OperandA>(ring + place) + m * kPacketBytes / sizeof(OperandA);
  };
  const uint32_t ring_mask = uniform(task.ring_packets * kTiles * kPacketBytes - 1u);
  uint32_t place = task.place_in_ring(part.packet + t, g);
  const int32_t first_slabs = uniform(task.first.slabs), second_slabs = uniform(task.second.slabs);
  const int32_t stages = uniform(task.stages), stage_bytes = uniform(task.stage_bytes);
  const int32_t row_bytes = uniform(task.result_row_bytes),
                result_bytes = uniform(task.result_bytes);
  // In the results, a value of the first pass and one of the second are this far from the next.
  const int32_t first_step = kVerticalFirst ? row_bytes : 1,
                second_step = kVerticalFirst ? 1 : row_bytes;
  const uint32_t my_results = fresh((value_of(0) + 2 * g) * first_step + 2 * t * second_step);
  const SharedAddress first_results = uniform(memory + task.results_at);

  const Limbs* fragments =
      task.fragments + int64_t{part.tiles.begin} * second_slabs * 2 * kWarp + threadIdx.x % kWarp;
  Fragment next = load_fragment(fragments);
  SharedAddress stage = memory, spare = memory + (stages - 1) * stage_bytes,
                results = first_results;
  const SharedAddress last_stage = spare;
  int32_t packet = part.packet, tile = part.tiles.begin, staged = 0;
#pragma unroll 1
  for (;;) {
    wait_for_stage(stages);
    source.fetch(task, spare);
    const auto first_pass = [&]<int kAlignment>(std::integral_constant<int, kAlignment>) {
#pragma unroll
      for (int m = 0; m < kTiles; ++m) {
        if (!has(m)) break;
        *in_ring(place, m) = tiles[m].template filter<kAlignment>(task, source, stage, products,
                                                                  first_slabs, first_rounding);
      }
    };
    if (kVerticalFirst || source.alignment() == 8) {
      first_pass(std::integral_constant<int, 8>{});
    } else if (source.alignment() == 4) {
      first_pass(std::integral_constant<int, 4>{});
    } else {
      first_pass(std::integral_constant<int, 1>{});
    }
    __syncwarp();
    packet += kSlab / kPacket;
    place = (place + kSlab / kPacket * kTiles * kPacketBytes) & ring_mask;
    spare = stage;
    stage = stage == last_stage ? memory : stage + stage_bytes;

#pragma unroll 1
    while (__any_sync(~0u, next.ready <= packet)) {
      Sums sums[kTiles];
#pragma unroll
      for (Sums& sum : sums) sum = second_rounding.half();
      int32_t slabs = second_slabs;
#pragma unroll 1
      do {
        const Fragment weights = next;
        fragments += 2 * kWarp;
        next = load_fragment(fragments);
#pragma unroll
        for (int m = 0; m < kTiles; ++m) {  // also those that it lacks: that is quicker than asking
          LimbSums<kLimbs> sum = {};
          sum.of[0] = sums[m];
          sum.add(*in_ring(weights.place, m), weights.limbs);
          sums[m] = sum.total();
        }
      } while (--slabs > 0);

#pragma unroll
      for (int m = 0; m < kTiles; ++m) {
        const SharedAddress to =
            results + my_results + staged * second_step + m * kMmaWarps * kFirstTile * first_step;
#pragma unroll
        for (int row = 0; row < 2; ++row) {  // of the image
          const int low = kVerticalFirst ? 2 * row : row, high = low + (kVerticalFirst ? 1 : 2);
          const uint32_t pair = second_rounding.pack(0, sums[m].at[high], sums[m].at[low]);
          if (has(m)) *shared_pointer<uint16_t>(to + row * row_bytes) = static_cast<uint16_t>(pair);
        }
      }

      staged += kSecondTile;
      const bool last = ++tile == part.tiles.end;
      if (staged < kStaged && !last) continue;
      const int32_t value = tile * kSecondTile - staged,
                    values = min(staged, task.second.values - value);
      __syncthreads();
      drain<kMayConvert, kVerticalFirst>(
          task, store, part.dst, part.channel,
          kVerticalFirst ? Results{results, part.value, part.values, value, values}
                         : Results{results, value, values, part.value, part.values});
      if (last) return;
      results = results == first_results ? results + result_bytes : first_results;
      staged = 0;
    }
  }
}

template <class Tasks, int kLimbs, bool kVerticalFirst>
__global__ void __launch_bounds__(kMmaThreads, kMmaResidents)
    mma_kernel(const __grid_constant__ Tasks tasks, const __grid_constant__ Store store) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<MmaTask>();
  const Job& job = task.job;
  Part part;
  part.value = uniform(task.strips.split(block) * task.tiles * kFirstTile);
  part.values = uniform(min(task.tiles * kFirstTile, task.first.values - part.value));
  uint32_t image = task.all_slices.split(block);
  part.channel = task.slices.split(image);
  const Band band = task.bands[block];
  part.tiles = {uniform(band.begin / 2), uniform(band.end / 2)};
  if (band.begin == band.end) return;
  const int dst_size = Tasks::kMayConvert ? element_size(store.to) : 1;
  part.dst =
      static_cast<char*>(job.dst.data) + (image * job.dst.n + part.channel * job.dst.c) * dst_size;

  const Axis& axis = kVerticalFirst ? job.y : job.x;
  const int32_t ready =
      load_fragment(task.fragments + int64_t{part.tiles.end - 1} * task.second.slabs * 2 * kWarp)
          .ready;
  const int32_t last_start = start_of(task, part.value + part.values - 1);
  const int32_t end =
      min(last_start + task.first.bytes_of(axis.taps), task.first.bytes_of(axis.source));
  const int32_t end_line =
      min(ready * kPacket, task.second.bytes_of((kVerticalFirst ? job.x : job.y).source));
  part.origin = uniform(start_of(task, part.value) & -task.alignment);
  part.packet = uniform(__ldg(task.first_packets + part.tiles.begin));

  const int32_t line = part.packet * kPacket;
  const char* corner =
      static_cast<const char*>(job.src.data) + image * job.src.n + part.channel * job.src.c +
      (kVerticalFirst ? part.origin * job.src.y + line : line * job.src.y + part.origin);
  Source<kVerticalFirst> source(task, corner, uniform(end - part.origin), uniform(end_line - line));
#pragma unroll 1
  for (int stage = 0; stage < task.stages - 1; ++stage) {
    source.fetch(task, shared_address(dynamic_shared()) + stage * task.stage_bytes);
  }
  with_constant<kMmaVariantCount>(uniform(task.variant), [&](auto variant) {
    resize_part<Tasks::kMayConvert, kLimbs, kVerticalFirst, variant.value>(task, store, part,
                                                                           source);
  });
}

}  // namespace

void launch_mma(const Work& work, const Grid& grid) {
  const auto& task = work.host->as<MmaTask>();
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    // torchvision's weights have 16 bits, and its horizontal pass always comes first.
    const auto kernel = task.job.y.arithmetic == Arithmetic::kTorchvision
                            ? mma_kernel<Tasks, 2, false>
                        : task.vertical_first() ? mma_kernel<Tasks, 3, true>
                                                : mma_kernel<Tasks, 3, false>;
    Geometry geometry = geometry_of(grid, kMmaThreads, work);
    geometry.most_shared_bytes = kMaxSharedBytesFromSm80;
    start("mma", kernel, geometry, tasks, work.store);
  });
}

}  // namespace tvr::cuda
