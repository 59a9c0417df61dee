#include "core/probe.h"
#include "cpu/backend.h"
#include "cpu/correlate/plan.h"
#include "cpu/isa/isa.h"

namespace tvr::cpu {

CorrelationPlan::CorrelationPlan(const Correlation& correlation) : job(correlation) {
  const Zyx out = job.out_size;
  tile.z = job.taps.z > 1 ? std::min(out.z, 8) : 1;
  tile.x = std::min(out.x, job.taps.z > 1 ? 256 : (job.taps.y > 1 ? 1024 : 4096));
  tile.y = std::min(out.y, job.taps.y > 1 ? 32 : std::max(4096 / (tile.x + job.taps.x - 1), 1));
  tiles = {ceil_div(out.z, tile.z), ceil_div(out.y, tile.y), ceil_div(out.x, tile.x)};
  pitch = tile.x + job.taps.x - 1;
  plane = pitch * (tile.y + job.taps.y - 1);

  const View& kernel = job.kernel;
  taps.reserve(int64_t{job.taps.z} * job.taps.y * job.taps.x);
  for (int64_t z = 0; z < job.taps.z; ++z) {
    for (int64_t y = 0; y < job.taps.y; ++y) {
      for (int64_t x = 0; x < job.taps.x; ++x) {
        const double weight =
            load_element(job.dtype, kernel.data, z * kernel.c + y * kernel.y + x * kernel.x);
        taps.push_back({z * plane + y * pitch + x, static_cast<float>(weight)});
      }
    }
  }
}

void correlate(const Correlation& job, const tvr_threads& threads) {
  const CorrelationPlan plan(job);
  const CorrelateKernel kernel = current_isa().correlate;
  probe::note(kernel.name);
  const double outputs = 1.0 * job.images * job.out_size.z * job.out_size.y * job.out_size.x;
  share(threads, plan.tile_count(), outputs * plan.taps.size(),
        [&](Queue& tiles) { kernel.run(plan, tiles); });
}

}  // namespace tvr::cpu
