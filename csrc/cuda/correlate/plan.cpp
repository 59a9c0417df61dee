#include "cuda/correlate/plan.h"

#include <algorithm>
#include <limits>

#include "cuda/runtime/runtime.h"

namespace tvr::cuda {
namespace {

double volume(Zyx size) { return static_cast<double>(size.z) * size.y * size.x; }

Zyx pieces(Zyx whole, Zyx piece) {
  return {ceil_div(whole.z, piece.z), ceil_div(whole.y, piece.y), ceil_div(whole.x, piece.x)};
}

// A way to share out the work.
struct Tiling {
  Zyx threads;
  int32_t fold;
  Zyx pass;

  Zyx tile() const {
    if (fold > 0) return {1, threads.z, threads.y * kThreadRows * fold};
    return {threads.z, threads.y * kThreadRows, threads.x * 4};
  }
  Zyx inputs() const {
    return {tile().z + pass.z - 1, tile().y + pass.y - 1, ceil_div(tile().x + pass.x - 1, 4)};
  }
  Zyx weights() const { return {pass.z, pass.y, round_up(pass.x, 4)}; }
  double shared_bytes() const { return 16 * volume(inputs()) + 4 * volume(weights()); }
};

// Halves the pass until it fits, along the axis where the halo is the largest against the tile.
// Passes along a row are whole patches, so that each starts as well aligned as the first.
Tiling make_tiling(Zyx threads, bool folded, Zyx taps) {
  Tiling tiling{threads,
                folded ? 4 * threads.x : 0,
                {std::min(taps.z, 32), std::min(taps.y, 128), std::min(taps.x, 2048)}};
  const Zyx tile = tiling.tile();
  Zyx& pass = tiling.pass;
  while (tiling.shared_bytes() > kMaxStagedBytes) {
    const double z = (pass.z - 1.0) / tile.z, y = (pass.y - 1.0) / tile.y;
    if (pass.x > kPatchWidth && (pass.x - 1.0) / tile.x >= std::max(z, y)) {
      pass.x = round_up(ceil_div(pass.x, 2), kPatchWidth);
    } else {
      int32_t& side = z >= y ? pass.z : pass.y;
      side = ceil_div(side, 2);
    }
  }
  return tiling;
}

// In multiply-adds, or what takes as long.
double cost(const Tiling& tiling, Zyx out_size, Zyx taps) {
  constexpr double kPerQuad = 40, kPerRow = 100;
  const Zyx tile = tiling.tile(), inputs = tiling.inputs();
  const double staging = inputs.z * inputs.y * (kPerRow + kPerQuad * inputs.x);
  // Shared memory is the limit for taps in a lone row, and has bank conflicts under narrow tiles.
  const int32_t lone = tiling.fold > 0 ? taps.x % tiling.fold : (taps.y == 1 ? taps.x : 0);
  const double sums = (volume(taps) + 0.5 * lone) * (tiling.threads.x < 8 ? 1.3 : 1);
  const double stores = 64.0 / tiling.threads.x;
  return volume(pieces(out_size, tile)) *
         (volume(pieces(taps, tiling.pass)) * staging + volume(tile) * (sums + stores));
}

}  // namespace

CorrelatePlan plan_correlation(Zyx out_size, Zyx taps) {
  Tiling best{};
  double lowest = std::numeric_limits<double>::infinity();
  for (int folded = 0; folded <= (taps.z == 1 && taps.y == 1); ++folded) {
    for (int32_t x = 2; x <= 32; x *= 2) {
      for (int32_t y = 1; x * y <= kCorrelateThreads; y *= 2) {
        const Tiling tiling = make_tiling({kCorrelateThreads / (x * y), y, x}, folded, taps);
        if (const double estimate = cost(tiling, out_size, taps); estimate < lowest) {
          lowest = estimate;
          best = tiling;
        }
      }
    }
  }
  const Zyx tile = best.tile();
  return {Box(best.threads),
          best.fold,
          tile,
          Box(pieces(out_size, tile)),
          best.pass,
          Box(best.inputs()),
          Box(best.weights()),
          static_cast<int32_t>(best.shared_bytes())};
}

void correlate(const Correlation& job, void* stream) {
  CorrelatePlan plan = plan_correlation(job.out_size, job.taps);
  plan.resident_blocks = kCorrelateResidents * describe_gpu(job.device.index).multiprocessors;
  const double blocks = job.images * volume(plan.tiles.size());
  require(blocks <= INT32_MAX, "out is too large for one call: it has ", blocks, " tiles");
  const DeviceGuard guard(job.device.index);
  launch_correlation(job, plan, static_cast<uint32_t>(blocks), stream);
}

}  // namespace tvr::cuda
