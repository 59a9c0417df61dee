// The bricks of the plain integer kernel.
#include <algorithm>

#include "cuda/families/family.h"
#include "cuda/families/integer/task.h"

namespace tvr::cuda {
namespace {

constexpr int32_t kSide = 16, kMiddleBytes = 8192;

// Where an output has more to sum than this, a block of few outputs still has work for all threads.
constexpr int64_t kLargeWindow = 4 * kThreads;

IntegerTable place_table(const Axis& axis, Arena& arena) {
  return {arena.take<Window>(axis.outputs), arena.take<int32_t>(int64_t{axis.taps} * axis.outputs),
          arena.take<int32_t>(1)};
}

void place_tables(Task& any, const Store&, Arena& arena) {
  auto& task = any.as<IntegerTask>();
  task.y = place_table(task.job.y, arena);
  task.x = place_table(task.job.x, arena);
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  const int32_t width = job.x.outputs, height = job.y.outputs;
  const int64_t all_planes = int64_t{job.images} * job.channels;
  const bool lanes_first = job.src.c < job.src.x && job.channels > 1;
  int32_t outputs = kThreads;
  while (outputs > 1 && int64_t{job.y.taps} * job.x.taps * outputs > kLargeWindow * kSide &&
         output_count(job) < 8 * gpu.multiprocessors * outputs) {
    outputs /= 2;
  }
  const int32_t lanes = lanes_first ? even_share(job.channels, std::min(outputs, kSide)) : 1;
  const auto side = static_cast<int32_t>(std::sqrt(outputs / lanes));
  const int32_t rows = even_share(height, std::max(side, outputs / lanes / width));
  const int32_t columns = even_share(width, outputs / lanes / rows);
  const auto planes = static_cast<int32_t>(
      std::min<int64_t>(outputs / (lanes * rows * columns) * lanes, all_planes));

  const auto brick = [&](int64_t down, int64_t across) {
    return Brick{SmallDivisor::of(planes), SmallDivisor::of(down), SmallDivisor::of(across),
                 lanes_first};
  };
  auto& task = any.as<IntegerTask>();
  task.job = without_flips(job, call.request.store);
  task.middle =
      job.first_pass == Pass::kVertical
          ? brick(rows, std::min<int64_t>(job.x.span(columns), kMiddleBytes / (planes * rows)))
          : brick(std::min<int64_t>(job.y.span(rows), kMiddleBytes / (planes * columns)), columns);
  task.outputs = brick(rows, columns);
  task.all_planes = all_planes;
  task.tiles_across = Divisor::of(ceil_div(width, columns));
  task.tiles_down = Divisor::of(ceil_div(height, rows));
  task.channels = Divisor::of(job.channels);
  return Grid{
      int64_t{task.tiles_across.value} * task.tiles_down.value * ceil_div(all_planes, planes),
      static_cast<int32_t>(task.middle.count()), static_cast<int32_t>(job.first_pass)};
}

bool can(const Job& job, const Call&) { return job.is_fixed_point() && !job.has_two_taps(); }

constexpr Family::Tables kTables{place_tables, TVR_LAUNCHER(write_integer_tables)};

}  // namespace

const Family kInteger{"cuda.integer", can, plan, TVR_LAUNCHER(launch_integer), kTables};

}  // namespace tvr::cuda
