// Nearest-neighbour resize and plain copies: moving bits.
//
// A block works out the source of each of its lines once, and a thread the sources of its few
// columns once. What is left per value is a load and a share of a store.
#include "cuda/device.cuh"

namespace tvr::cuda {
namespace {

struct alignas(16) Line {
  const char* from;  // null for padding
  char* to;
};

template <class Unit, int kPack>
struct alignas(sizeof(Unit) * kPack) Pack {
  Unit units[kPack];
};

__device__ Line locate_line(const Task& task, int size, uint64_t index) {
  const Job& job = task.job;
  const int32_t y = task.gather.height.split(index), slice = task.gather.slices.split(index);
  const int64_t image = index, row = job.y.pick(y);
  const int64_t from = image * job.src.n + slice * task.slices.src_stride + row * job.src.y;
  const int64_t to = image * job.dst.n + slice * task.slices.dst_stride + y * job.dst.y;
  return {row < 0 ? nullptr : static_cast<const char*>(job.src.data) + from * size,
          static_cast<char*>(job.dst.data) + to * size};
}

template <class Unit, int kPack, class Tasks>
__global__ void __launch_bounds__(kThreads)
    gather_kernel(const __grid_constant__ Tasks tasks, int size) {
  uint32_t block = blockIdx.x;
  const Task& task = tasks.find(block);
  const GatherShape& shape = task.gather;
  const int32_t tile = shape.tiles_across.split(block);
  const int64_t first_line = int64_t{block} * shape.lines;
  const auto count = static_cast<int>(clamp<int64_t>(shape.all_lines - first_line, 0, shape.lines));

  __shared__ Line lines[kGatherMaxLines];
  for (int i = threadIdx.x; i < count; i += kThreads) {
    lines[i] = locate_line(task, size, first_line + i);
  }

  uint32_t down = threadIdx.x, threads_down = kThreads;
  const uint32_t pack = tile * shape.threads_across.value + shape.threads_across.split(down);
  shape.threads_across.split(threads_down);
  const bool idle = pack >= static_cast<uint32_t>(shape.packs) || down >= threads_down;
  int64_t from[kPack], to = 0;  // bytes into a line; `from` is negative for padding
#pragma unroll
  for (int i = 0; i < kPack; ++i) {
    uint32_t x = idle ? 0 : pack * kPack + i;
    const int64_t within = shape.units.split(x) * sizeof(Unit);
    const int32_t column = task.job.x.pick(x);
    from[i] = column < 0 ? -1 : column * task.job.src.x * size + within;
    if (i == 0) to = x * task.job.dst.x * size + within;
  }
  __syncthreads();
  if (idle) return;

  // Several lines' loads are in flight before the first store.
  constexpr int kBatch = sizeof(Unit) * kPack == 16 || kPack > 1 ? 4 : 8;
  for (int first = down * kBatch; first < count; first += threads_down * kBatch) {
    Pack<Unit, kPack> values[kBatch] = {};
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const char* line = lines[min(first + b, count - 1)].from;
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        if (line != nullptr && from[i] >= 0) {
          values[b].units[i] = __ldg(reinterpret_cast<const Unit*>(line + from[i]));
        }
      }
    }
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      if (first + b < count) store_global(lines[first + b].to + to, values[b]);
    }
  }
}

template <class Unit>
void launch_with_unit(const Work& work, const Launch& launch) {
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto kernel = work.host->gather.pack == 1
                            ? gather_kernel<Unit, 1, Tasks>
                            : gather_kernel<Unit, gather_pack(sizeof(Unit)), Tasks>;
    start("gather", kernel, {launch.blocks, kThreads, 0, work.stream}, tasks,
          element_size(work.store.from));
  });
}

}  // namespace

void launch_gather(const Work& work, const Launch& launch) {
  switch (work.host->gather.unit) {
    case 1: return launch_with_unit<uint8_t>(work, launch);
    case 2: return launch_with_unit<uint16_t>(work, launch);
    case 4: return launch_with_unit<uint32_t>(work, launch);
    case 8: return launch_with_unit<uint2>(work, launch);
    default: return launch_with_unit<uint4>(work, launch);
  }
}

}  // namespace tvr::cuda
