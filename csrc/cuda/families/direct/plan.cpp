// The three families that filter straight from global memory, and their tiles.
#include <algorithm>

#include "cuda/families/direct/task.h"

namespace tvr::cuda {

namespace {

// In pixels. The direct kernel is kept to for longer, because leaving it changes the last bit.
constexpr int64_t kMaxGeneralWindow = 32 * 32, kMaxDirectWindow = 128 * 128;

// Whether a thread per output would leave the GPU idle while a few add up huge windows.
bool needs_teams(const Job& job, const Call& call) {
  const std::optional<Depth>& depth = call.request.depth;
  const bool in_float32 = !depth && sums_in_float32(job, call);
  if (in_float32 && !should_stream(job, call)) return false;
  const double window = 1.0 * job.y.taps * job.x.taps * (depth ? depth->axis.taps : 1);
  return window > (in_float32 ? kMaxDirectWindow : kMaxGeneralWindow) &&
         output_count(job) * call.request.out_planes() < 1 << 17;
}

template <DirectKind kKind>
std::optional<Grid> plan(const Job& job, const Call& call, GpuShare, Task& any, Arena& arena) {
  using enum TableFormat;
  const bool own_tables = is_small(job, call);
  const TableFormat format = own_tables                      ? kNone
                             : kKind == DirectKind::kFloat32 ? kFloats
                                                             : kDoubles;
  DirectTask& task = any.set(DirectTask{volume_task(job, call, format), {}});
  place_tables(task, arena);
  const int32_t width = job.x.out_size(), height = job.y.out_size();
  DirectShape& shape = task.shape;
  shape.along_rows_first = sums_along_rows_first(job);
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

void reserve(const Job& job, const Call& call, Arena& arena) {
  if (!sums_in_floating_point(job, call) || is_small(job, call)) return;
  VolumeTask task = volume_task(job, call, TableFormat::kDoubles);
  place_tables(task, arena);
}

template <DirectKind kKind>
constexpr Family family(const char* name, decltype(Family::can) can,
                        decltype(Family::should) should) {
  return {name,
          can,
          should,
          plan<kKind>,
          reserve,
          TVR_LAUNCHER(write_float_tables),
          TVR_LAUNCHER(launch_direct),
          kKind != DirectKind::kFloat32};
}

}  // namespace

extern const Family kBlockPerOutput = family<DirectKind::kBlockPerOutput>(
    "cuda.block_per_output", sums_in_floating_point, needs_teams);
extern const Family kDirect = family<DirectKind::kFloat32>("cuda.direct", sums_in_float32, always);
extern const Family kGeneral =
    family<DirectKind::kFloat64>("cuda.general", sums_in_floating_point, always);

}  // namespace tvr::cuda
