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

// In both kernels below, blockIdx.x is the task, blockIdx.z the part of its tables, and blocks that
// differ only in blockIdx.y share the work.
__device__ __forceinline__ Crew crew_of_task() {
  return {blockIdx.y * kThreads + threadIdx.x, gridDim.y * kThreads};
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads) totals_kernel(const __grid_constant__ Tasks tasks) {
  const Task& task = tasks.at(blockIdx.x);
  const Axis& axis = blockIdx.z == 0 ? task.job.y : task.job.x;
  double* totals = blockIdx.z == 0 ? task.tables.y_totals : task.tables.x_totals;
  if (totals == nullptr) return;
  constexpr int kTeam = 8;
  const Crew crew = crew_of_task();
  for (int64_t i = crew.index; i < round_up(int64_t{axis.outputs} * kTeam, kWarp);
       i += crew.count) {
    const auto output = static_cast<int32_t>(clamp<int64_t>(i / kTeam, 0, axis.outputs - 1));
    const double total = shared_total(axis, output, i % kTeam, kTeam);
    if (i % kTeam == 0) totals[output] = total;
  }
}

enum Part { kColumns, kRowWeights, kProgress, kRows, kSlots, kParts };

template <class Tasks, bool kPlain>
__global__ void __launch_bounds__(kThreads, kPlain ? 4 : 1)
    tables_kernel(const __grid_constant__ Tasks tasks) {
  const Task& task = tasks.at(blockIdx.x);
  const Tables& tables = task.tables;
  const Crew crew = crew_of_task();
  const bool funnel = tables.format == TableFormat::kFunnel;
  const bool streams = funnel || tables.format == TableFormat::kMarch,
             down = blockIdx.z != kColumns;
  const float gain = !tables.gains ? 1 : (down == funnel ? kFirstGain : kSecondGain);
  if (blockIdx.z == kSlots) {
    if (funnel) write_slots(task.funnel.tables, crew);
  } else if (down && streams) {
    const Axis y = known<kPlain>(task.job.y);
    const Steps steps = tables.steps;
    if (blockIdx.z == kRowWeights) write_step_weights({y, steps}, tables.y_totals, gain, crew);
    if (blockIdx.z == kProgress) write_progress({y, steps}, crew);
    if (blockIdx.z == kRows) write_rows({y, steps}, crew);
  } else if (funnel) {
    write_cells(known<kPlain>(task.job.x), tables.x_totals, gain, CellTables(task.funnel.tables),
                task.line.left, crew);
  } else if (tables.format != TableFormat::kNone && blockIdx.z <= kRowWeights) {
    const Axis axis = known<kPlain>(down ? task.job.y : task.job.x);
    const double* totals = down ? tables.y_totals : tables.x_totals;
    char* table = down ? tables.rows : tables.columns;
    if (tables.format == TableFormat::kDoubles) {
      write_windows<double>(axis, totals, gain, table, 0, axis.out_size(), crew);
    } else {
      write_windows<float>(axis, totals, gain, table, 0, axis.out_size(), crew);
    }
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
  bool totals = false, plain = true;
  for (const Task& task : std::span(work.host, work.count)) {
    if (task.tables.format == TableFormat::kNone) continue;
    for (const Axis* axis : {&task.job.y, &task.job.x}) {
      threads = std::max(threads, (int64_t{axis->out_size()} + kMaxDepth) << cell_team_bits(*axis));
      totals |= needs_totals(*axis);
      plain &= is_forward_filter(*axis);
    }
  }
  // Every part of every task gets as many blocks as the largest needs, within reason.
  const int64_t most = clamp(512 / work.count, 1, 128);
  const auto each = static_cast<unsigned>(std::min(ceil_div(threads, kThreads), most));
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto geometry = [&](unsigned parts) {
      return Geometry{dim3(work.count, each, parts), kThreads, 0, work.stream};
    };
    if (totals) start("totals", totals_kernel<Tasks>, geometry(2), tasks);
    start("tables", plain ? tables_kernel<Tasks, true> : tables_kernel<Tasks, false>,
          geometry(kParts), tasks);
  });
}

}  // namespace tvr::cuda
