// How the line kernel divides a job among blocks.
#include <utility>

#include "cuda/families/line/task.h"

namespace tvr::cuda {
namespace {

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare, Task& task, Arena&) {
  Job job = given;
  if (job.channels < std::min(job.images, kLineChannels)) {  // then more images share a weight
    std::swap(job.images, job.channels);
    std::swap(job.src.n, job.src.c);
    std::swap(job.dst.n, job.dst.c);
  }
  const int64_t tiles = ceil_div(job.x.out_size(), kLineThreads);
  const int64_t groups = ceil_div(job.channels, kLineChannels);
  task.set(LineTask{job, top_up_for(job.x, call.request.store), Divisor::of(tiles),
                    Divisor::of(groups)});
  return Grid{tiles * groups * job.images, 0};
}

}  // namespace

extern const Family kLine{.name = "cuda.line",
                          .can = goes_without_tables,
                          .should = always,
                          .plan = plan,
                          .reserve = [](const Job&, const Call&, Arena&) {},
                          .write_tables = nullptr,
                          .launch = TVR_LAUNCHER(launch_line)};

}  // namespace tvr::cuda
