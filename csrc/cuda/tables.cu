// The kernels that prepare the workspace: descriptors, then weight tables.
#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/backend.h"
#include "cuda/tables.cuh"

namespace tvr::cuda {
namespace {

template <int kPieces>
struct Parcel {
  int4 pieces[kPieces];
};

template <int kPieces>
__global__ void upload_kernel(const __grid_constant__ Parcel<kPieces> parcel, int4* to, int count) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  // Through the constant cache, threads that read different arguments would take turns.
  const int4* from = parcel.pieces;
#ifdef __CUDA_ARCH__
  asm("" : "+l"(from));
#endif
  if (i < count) to[i] = from[i];
}

// A launch takes at most 32,764 bytes of arguments, and takes longer the more there are.
constexpr int kSmallParcel = 4080 / sizeof(int4), kLargeParcel = 32736 / sizeof(int4);

// In both kernels below, blockIdx.x is the task, blockIdx.z the axis, and blocks that differ only
// in blockIdx.y share the work.

template <class Tasks>
__global__ void __launch_bounds__(kThreads) totals_kernel(const __grid_constant__ Tasks tasks) {
  const Task& task = tasks.at(blockIdx.x);
  const Axis& axis = blockIdx.z == 0 ? task.job.y : task.job.x;
  double* totals = blockIdx.z == 0 ? task.tables.y_totals : task.tables.x_totals;
  if (totals == nullptr) return;
  constexpr int kParts = 32 / kGroup;
  const int lane = threadIdx.x % 32;
  for (int64_t first = (blockIdx.y * kThreads + threadIdx.x) / 32 * kGroup; first < axis.outputs;
       first += gridDim.y * (kThreads / kParts)) {
    const auto output =
        static_cast<int32_t>(clamp<int64_t>(first + lane % kGroup, 0, axis.outputs - 1));
    const double total = shared_total(axis, output, lane / kGroup, kParts);
    if (lane < kGroup) totals[output] = total;
  }
}

template <class Real>
__device__ void write_table(const Task& task) {
  const int64_t thread = blockIdx.y * kThreads + threadIdx.x, threads = gridDim.y * kThreads;
  if (blockIdx.z == 0) {
    const int32_t groups = ceil_div(task.job.y.out_size(), kGroup);
    write_rows<Real>(task, task.tables.rows, 0, groups, thread, threads);
  } else {
    const int64_t columns = round_up(int64_t{task.job.x.out_size()}, kGroup);
    write_columns<Real>(task, task.tables.columns, 0, columns, thread, threads);
  }
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads, 3) tables_kernel(const __grid_constant__ Tasks tasks) {
  const Task& task = tasks.at(blockIdx.x);
  if (task.tables.rows == nullptr) return;
  if (task.tables.windows && blockIdx.z == 0) {
    write_windows(task, blockIdx.y * kThreads + threadIdx.x, gridDim.y * kThreads);
  } else if (task.tables.doubles) {
    write_table<double>(task);
  } else {
    write_table<float>(task);
  }
}

}  // namespace

void launch_upload(std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream) {
  static_assert(kWorkspaceAlignment == sizeof(int4));
  Parcel<kLargeParcel> large{};
  auto* to = static_cast<int4*>(device);
  int filled = 0;
  const auto send = [&] {
    const Geometry geometry{dim3(ceil_div(filled, kThreads)), kThreads, 0, stream};
    if (filled <= kSmallParcel) {
      Parcel<kSmallParcel> small;
      std::memcpy(&small, &large, sizeof small);
      start("upload", upload_kernel<kSmallParcel>, geometry, small, to, filled);
    } else {
      start("upload", upload_kernel<kLargeParcel>, geometry, large, to, filled);
    }
    to += std::exchange(filled, 0);
  };
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      if (filled == kLargeParcel) send();
      const size_t size = std::min(rest.size(), (kLargeParcel - filled) * sizeof(int4));
      std::memcpy(large.pieces + filled, rest.data(), size);
      filled += static_cast<int>(ceil_div(size, sizeof(int4)));
      rest = rest.subspan(size);
    }
  }
  send();
}

void launch_tables(const Work& work) {
  int64_t threads = 1;
  bool totals = false;
  for (const Task* task = work.host; task < work.host + work.count; ++task) {
    for (const Axis* axis : {&task->job.y, &task->job.x}) {
      threads = std::max(threads, int64_t{axis->out_size()} * table_parts(*axis));
      totals |= needs_totals(*axis);
    }
  }
  // Every task gets as many blocks as the largest needs, within reason.
  const int64_t most = std::max(4096 / work.count, 1);
  const dim3 blocks(work.count, static_cast<unsigned>(std::min(ceil_div(threads, kThreads), most)),
                    2);
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    if (totals) start("totals", totals_kernel<Tasks>, {blocks, kThreads, 0, work.stream}, tasks);
    start("tables", tables_kernel<Tasks>, {blocks, kThreads, 0, work.stream}, tasks);
  });
}

}  // namespace tvr::cuda
