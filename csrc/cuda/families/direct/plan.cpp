// The three families that filter straight from global memory, and their tiles.
#include "cuda/floating/plan.h"

#include <algorithm>

#include "cuda/families/direct/task.h"

namespace tvr::cuda {

namespace {

template <DirectKind kKind>
std::optional<Grid> plan(const Job& job, const Call& call, GpuShare, Task& any) {
  using enum TableFormat;
  const bool own_tables = call.small;
  const TableFormat format = own_tables                      ? kNone
                             : kKind == DirectKind::kFloat32 ? kFloats
                                                             : kDoubles;
  auto& task = any.as<DirectTask>();
  start_task(task, job, call.request, format);
  const int32_t width = job.x.out_size(), height = job.y.out_size();
  DirectShape& shape = task.shape;
  shape.along_rows_first = sums_along_rows_first(job, call.request.store);
  shape.all_planes = int64_t{job.images} * job.channels * call.request.out_planes();
  shape.lanes_first = std::abs(job.dst.c) < job.dst.x && job.channels > 1;

  // The batch that wastes the fewest loads beyond the windows, and turns of the loops.
  const auto loads = [&](int32_t n) {
    return (round_up(int64_t{job.y.taps}, n) + 1.0) * (round_up(int64_t{job.x.taps}, n) + 1.0) *
           (1 + 1.0 / n);
  };
  const auto fewer_loads = [&](int32_t a, int32_t b) { return loads(a) < loads(b); };
  shape.batch = is_wide(job.y) || is_wide(job.x) ? 0 : std::min({2, 3, 4}, fewer_loads);

  const int32_t outputs = kKind == DirectKind::kBlockPerOutput ? 1 : 2 * kThreads;
  const int32_t lanes = shape.lanes_first ? even_share(job.channels, std::min(outputs, kWarp)) : 1;
  // A block that writes its own tables is quickest if its tile is square.
  const int32_t side = own_tables ? kWarp / 2 : kWarp;
  const int32_t columns = even_share(width, clamp(outputs / lanes, 1, side));
  const int32_t rows = even_share(height, clamp(outputs / lanes / columns, 1, side));
  const auto planes = static_cast<int32_t>(
      clamp<int64_t>(outputs / (lanes * columns * rows) * lanes, 1, shape.all_planes));
  shape.columns = SmallDivisor::of(columns);
  shape.rows = SmallDivisor::of(rows);
  shape.planes = SmallDivisor::of(planes);
  shape.tiles_across = Divisor::of(ceil_div(width, columns));
  shape.tiles_down = Divisor::of(ceil_div(height, rows));
  shape.channels = Divisor::of(job.channels);
  shape.depth = Divisor::of(call.request.out_planes());
  const int64_t slots = rows * window_slots(job.y.taps) + columns * window_slots(job.x.taps);
  return Grid{int64_t{shape.tiles_across.value} * shape.tiles_down.value *
                  ceil_div(shape.all_planes, planes),
              own_tables ? static_cast<int32_t>(slots * sizeof(double)) : 0,
              static_cast<int32_t>(kKind)};
}

template <DirectKind kKind>
constexpr Family family(const char* name) {
  const auto can = kKind == DirectKind::kFloat32 ? is_float32_image : sums_in_floating_point;
  return {name, can, plan<kKind>, TVR_LAUNCHER(launch_direct), kFloatTables};
}

}  // namespace

const Family kDirect = family<DirectKind::kFloat32>("cuda.direct");
const Family kGeneral = family<DirectKind::kFloat64>("cuda.general");
const Family kBlockPerOutput = family<DirectKind::kBlockPerOutput>("cuda.block_per_output");

}  // namespace tvr::cuda
