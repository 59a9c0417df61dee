// How the line kernel divides a job among blocks.
#include "cuda/floating/plan.h"

#include <utility>

#include "cuda/families/line/task.h"

namespace tvr::cuda {
namespace {

bool can(const Job& job, const Call& call) {
  const Request& request = call.request;
  const Axis& x = job.x;
  // The sum that normalises any other filter would be added in another order than a table's.
  const bool exact_totals = !x.antialias || x.interpolation == TVR_AREA;
  return job.is_lines() && !request.depth && request.jobs.size() == 1 && !x.picks() &&
         !job.is_fixed_point() && !request.store.converts() && !request.store.patches &&
         exact_totals && !is_wide(x);
}

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare, Task& task) {
  Job job = given;
  if (job.channels < std::min(job.images, kLineChannels)) {  // then more images share a weight
    std::swap(job.images, job.channels);
    std::swap(job.src.n, job.src.c);
    std::swap(job.dst.n, job.dst.c);
  }
  const int64_t tiles = ceil_div(job.x.out_size(), kLineThreads);
  const int64_t groups = ceil_div(job.channels, kLineChannels);
  task.as<LineTask>() = {job, top_up_for(job.x, call.request.store), Divisor::of(tiles),
                         Divisor::of(groups)};
  return Grid{tiles * groups * job.images, 0};
}

}  // namespace

const Family kLine{"cuda.line", can, plan, TVR_LAUNCHER(launch_line)};

}  // namespace tvr::cuda
