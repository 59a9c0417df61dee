// Nearest-neighbour resize and plain copies: moving bits.
//
// A block works out the source of each of its lines once, and a thread the sources of its few
// columns once. What is left per value is a load and a share of a store.
#include "cuda/common/instructions.cuh"
#include "cuda/common/launch.cuh"
#include "cuda/families/gather/task.h"

namespace tvr::cuda {
namespace {

// If kPlain, the compiler knows what GatherShape::plain says.
template <bool kPlain>
__device__ __forceinline__ int32_t pick(Axis axis, int32_t output) {
  if (!kPlain) return axis.pick(output);
  axis.rounding = TVR_FLOOR;
  axis.arithmetic = Arithmetic::kFloat;
  return axis.pick_inside(output);
}

template <bool kPlain, bool kMayBeVolume>
__device__ __forceinline__ GatherLine locate_line(const GatherTask& task, int size,
                                                  uint64_t index) {
  const Job& job = task.job;
  const uint32_t y = task.shape.height.split(index);
  int64_t from = 0, to = 0;
  if (kMayBeVolume && task.depth.axis.outputs != 0) {
    const int32_t z = task.shape.depth.split(index);
    from = pick<kPlain>(task.depth.axis, z) * task.depth.src;
    to = z * task.depth.dst;
  }
  const uint32_t slice = task.shape.slices.split(index);
  const uint32_t image = static_cast<uint32_t>(index);
  const int32_t row = pick<kPlain>(job.y, y);
  from += image * job.src.n + slice * job.src.c + static_cast<uint32_t>(row) * job.src.y;
  to += image * job.dst.n + slice * job.dst.c + y * job.dst.y;
  return {!kPlain && row < 0 ? nullptr : static_cast<const char*>(job.src.data) + from * size,
          static_cast<char*>(job.dst.data) + to * size};
}

// A thread's units, in bytes into a line. `from` is negative for padding. Units beyond the last
// repeat it, which spares every load and store a test.
template <class Unit, GatherKind kKind, bool kPlain>
struct Places {
  static constexpr int kCount = gather_count(kKind, sizeof(Unit));
  static constexpr bool kOneStore = kKind == GatherKind::kPacked || kKind == GatherKind::kWords;
  using Offset = std::conditional_t<kKind == GatherKind::kSingle, int64_t, int32_t>;

  Offset from[kCount], to[kCount];
  const int32_t one = uniform(1);  // a product is one instruction, where a 64-bit sum is two

  __device__ __forceinline__ Places(const GatherTask& task, int size, uint32_t tile,
                                    uint32_t column) {
    const GatherShape& shape = task.shape;
    const uint32_t across = shape.threads_across.value, units = shape.line_units;
    const uint32_t first = tile * across * kCount;
    const auto src_pixel = static_cast<Offset>(task.job.src.x) * size,
               dst_pixel = static_cast<Offset>(task.job.dst.x) * size;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      uint32_t x = kOneStore ? min(first + column * kCount, units - kCount) + i
                             : min(first + i * across + column, units - 1);
      const int32_t within = shape.units.split(x) * sizeof(Unit),
                    pixel = pick<kPlain>(task.job.x, x);
      from[i] = !kPlain && pixel < 0 ? -1 : pixel * src_pixel + within;
      to[i] = static_cast<int32_t>(x) * dst_pixel + within;
    }
  }

  template <class Byte>
  __device__ __forceinline__ Byte* at(Byte* line, Offset offset) const {
    return sizeof(Offset) == 4 ? advanced(line, static_cast<int32_t>(offset), one) : line + offset;
  }

  // Serves kLines lines, `hop` apart.
  template <int kLines>
  __device__ __forceinline__ void move_units(const GatherLine* lines, int hop) const {
    Pack<Unit, kCount> values[kLines] = {};
#pragma unroll
    for (int b = 0; b < kLines; ++b) {
      const char* line = lines[b * hop].from;
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (kPlain || (line != nullptr && from[i] >= 0)) {
          values[b].at[i] = __ldg(reinterpret_cast<const Unit*>(at(line, from[i])));
        }
      }
    }
#pragma unroll
    for (int b = 0; b < kLines; ++b) {
      char* line = lines[b * hop].to;
      if constexpr (kOneStore) {
        store_global(at(line, to[0]), values[b]);
      } else {
#pragma unroll
        for (int i = 0; i < kCount; ++i) store_global(at(line, to[i]), values[b].at[i]);
      }
    }
  }

  // The same for four bytes, by two loads. That halves the registers that a load in flight holds.
  template <int kLines>
  __device__ __forceinline__ void move_words(const GatherLine* lines, int hop) const {
    const int32_t ends[] = {from[0] & -4, from[3] & -4};
    if (abs(ends[1] - ends[0]) > 4) [[unlikely]] {  // rounding has spread them over three
#pragma unroll 1
      for (int b = 0; b < kLines; ++b) move_units<1>(lines + b * hop, hop);
      return;
    }
    uint32_t selector = 0, words[kLines][2];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      selector |= ((from[i] & 3) + ((from[i] & -4) == ends[0] ? 0 : 4)) << 4 * i;
#pragma unroll
    for (int b = 0; b < kLines; ++b) {
#pragma unroll
      for (int i = 0; i < 2; ++i)
        words[b][i] = __ldg(reinterpret_cast<const uint32_t*>(at(lines[b * hop].from, ends[i])));
    }
#pragma unroll
    for (int b = 0; b < kLines; ++b)
      store_global(at(lines[b * hop].to, to[0]), __byte_perm(words[b][0], words[b][1], selector));
  }
};

template <class Unit, GatherKind kKind, bool kPlain, class Tasks>
__global__ void __launch_bounds__(kGatherThreads,
                                  (kKind == GatherKind::kWords ? kResidentThreads : 1024) /
                                      kGatherThreads)
    gather_kernel(const __grid_constant__ Tasks tasks, int size) {
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<GatherTask>();
  const GatherShape& shape = task.shape;
  prefetch_share(task.job.src.data, block, shape.prefetch_bytes);
  uint32_t down = threadIdx.x, threads_down = kGatherThreads;
  const uint32_t tile = shape.tiles_across.split(block), column = shape.threads_across.split(down);
  shape.threads_across.split(threads_down);
  const Places<Unit, kKind, kPlain> places(task, size, tile, column);

  // Lines beyond the last repeat it too.
  const int64_t first = int64_t{block} * shape.lines;
  const auto count = static_cast<int>(min(shape.all_lines - first, int64_t{shape.lines}));
  auto* lines = reinterpret_cast<GatherLine*>(dynamic_shared());
#pragma unroll 1
  for (int i = threadIdx.x; i < shape.lines; i += kGatherThreads) {
    lines[i] =
        locate_line<kPlain, std::is_same_v<Tasks, OneTask>>(task, size, first + min(i, count - 1));
  }
  __syncthreads();
  if (down >= min(threads_down, static_cast<uint32_t>(count))) return;

  constexpr int kLines = gather_lines(sizeof(Unit));
  if constexpr (kKind == GatherKind::kWords) {
    places.template move_words<kLines>(lines + down, threads_down);
  } else {
    places.template move_units<kLines>(lines + down, threads_down);
  }
}

template <class Unit, GatherKind kKind, class Tasks>
auto gather_for(bool plain) {
  return plain ? gather_kernel<Unit, kKind, true, Tasks> : gather_kernel<Unit, kKind, false, Tasks>;
}

template <class Unit>
void launch_with_unit(const Work& work, const Grid& grid) {
  using enum GatherKind;
  const GatherShape& shape = work.host->as<GatherTask>().shape;
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel = shape.kind == kWords    ? gather_kernel<uint8_t, kWords, true, Tasks>
                        : shape.kind == kPacked ? gather_for<Unit, kPacked, Tasks>(shape.plain)
                        : shape.kind == kSpread ? gather_for<Unit, kSpread, Tasks>(shape.plain)
                                                : gather_for<Unit, kSingle, Tasks>(shape.plain);
    start("gather", kernel, geometry_of(grid, kGatherThreads, work), tasks,
          element_size(work.store.from));
  });
}

}  // namespace

void launch_gather(const Work& work, const Grid& grid) {
  switch (work.host->as<GatherTask>().shape.unit) {
    case 1: return launch_with_unit<uint8_t>(work, grid);
    case 2: return launch_with_unit<uint16_t>(work, grid);
    case 4: return launch_with_unit<uint32_t>(work, grid);
    case 8: return launch_with_unit<uint2>(work, grid);
    default: return launch_with_unit<uint4>(work, grid);
  }
}

}  // namespace tvr::cuda
