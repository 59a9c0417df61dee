#include "cuda/shapes.h"

#include <algorithm>

#include "cuda/launch.h"

namespace tvr::cuda {

Slices make_slices(const Job& job, int32_t lanes, const Store& store) {
  const int32_t count = ceil_div(job.channels, lanes);
  const Slices slices{lanes * job.src.c, lanes * job.dst.c, job.images, count, lanes, lanes};
  if (count == 1) return {job.src.n, job.dst.n, 1, job.images, lanes, 0};
  const int64_t all = int64_t{job.images} * count;
  const bool evenly_spaced =
      lanes == 1 && job.src.n == count * job.src.c && job.dst.n == count * job.dst.c;
  if (!evenly_spaced || store.mean != nullptr || all > INT32_MAX) return slices;
  return {job.src.c, job.dst.c, 1, static_cast<int32_t>(all), 1, 0};
}

Grid shape_gather(Task& task, const Store& store) {
  const Job& job = task.job;
  const int64_t size = element_size(store.from), width = job.x.out_size();
  const bool whole_pixels =
      job.src.c == 1 && job.dst.c == 1 && width * job.channels * size <= INT32_MAX;
  const Slices& slices = task.slices = make_slices(job, whole_pixels ? job.channels : 1, store);
  const auto line_alignment = [&](const View& view, int64_t slice_stride) {
    return common_alignment(
        16, {address_of(view), view.y * size, slices.count > 1 ? slice_stride * size : 0,
             slices.images > 1 ? view.n * size : 0});
  };
  const int32_t dst_alignment = line_alignment(job.dst, slices.dst_stride);

  GatherShape& shape = task.gather;
  shape.unit =
      common_alignment(dst_alignment, {line_alignment(job.src, slices.src_stride), job.src.x * size,
                                       job.dst.x * size, slices.lanes * size});
  const int64_t units = slices.lanes * size / shape.unit;
  const int32_t pack = gather_pack(shape.unit);
  const bool packs =
      job.dst.x == slices.lanes && width * units % pack == 0 && dst_alignment >= pack * shape.unit;
  shape.pack = packs ? pack : 1;
  shape.packs = static_cast<int32_t>(width * units / shape.pack);

  const int32_t tiles_across = ceil_div(shape.packs, kThreads);
  const int32_t across =
      std::min(kThreads,
               tiles_across == 1 ? shape.packs : round_up(ceil_div(shape.packs, tiles_across), 32));
  shape.lines = std::min(kThreads / across * kGatherLinesPerThread, kGatherMaxLines);
  shape.all_lines = int64_t{slices.images} * slices.count * job.y.out_size();
  shape.units = Divisor::of(units);
  shape.threads_across = Divisor::of(across);
  shape.tiles_across = Divisor::of(tiles_across);
  shape.height = Divisor::of(job.y.out_size());
  shape.slices = Divisor::of(slices.count);
  return {tiles_across * ceil_div(shape.all_lines, shape.lines), 0};
}

Grid shape_direct(Task& task, bool block_per_item) {
  const Job& job = task.job;
  const int32_t groups = ceil_div(job.y.out_size(), kGroup);
  task.direct = {int64_t{job.images} * job.channels * groups * job.x.out_size(),
                 job.dst.c < job.dst.x,
                 suits_march(job),
                 Divisor::of(job.x.out_size()),
                 Divisor::of(groups),
                 Divisor::of(job.channels)};
  return {ceil_div(task.direct.items, block_per_item ? 1 : kThreads), 0};
}

}  // namespace tvr::cuda
