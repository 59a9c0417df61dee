// A correlation's kernel, written once for all instruction sets. Each set includes this file where
// its compiler target is in force, and supplies a class `Lanes` with sum_block(inputs, taps, sums),
// which sums a block of taps for a whole strip.
#pragma once

#include "cpu/correlate/plan.h"

namespace tvr::cpu {

// Blocks are joined in float64.
template <class Lanes>
void sum_strip(const float* inputs, std::span<const Tap> taps, float* results) {
  if (taps.size() <= kBlockTaps) return Lanes::sum_block(inputs, taps, results);
  double totals[kStrip] = {};
  for (size_t first = 0; first < taps.size(); first += kBlockTaps) {
    float block[kStrip];
    Lanes::sum_block(inputs, taps.subspan(first, std::min<size_t>(kBlockTaps, taps.size() - first)),
                     block);
    for (int i = 0; i < kStrip; ++i) totals[i] += block[i];
  }
  for (int i = 0; i < kStrip; ++i) results[i] = static_cast<float>(totals[i]);
}

template <class Lanes, class T>
void run_tile(const CorrelationPlan& plan, int64_t index, float* box, float* results) {
  const Correlation& job = plan.job;
  const auto take = [&](int32_t count, int32_t size) {
    return static_cast<int32_t>(std::exchange(index, index / count) % count) * size;
  };
  const int32_t left = take(plan.tiles.x, plan.tile.x), top = take(plan.tiles.y, plan.tile.y);
  const int32_t front = take(plan.tiles.z, plan.tile.z);
  const Zyx size{std::min(plan.tile.z, job.out_size.z - front),
                 std::min(plan.tile.y, job.out_size.y - top),
                 std::min(plan.tile.x, job.out_size.x - left)};
  const auto row = [&](const View& view, int64_t z, int64_t y) {
    return static_cast<T*>(view.data) + index * view.n + (front + z) * view.c + (top + y) * view.y +
           left * view.x;
  };

  const int64_t columns = size.x - 1 + job.taps.x, step = job.in.x;
  for (int64_t z = 0; z < size.z - 1 + job.taps.z; ++z) {
    for (int64_t y = 0; y < size.y - 1 + job.taps.y; ++y) {
      const T* from = row(job.in, z, y);
      float* to = box + z * plan.plane + y * plan.pitch;
      if (step == 1) {  // spelt out, so that it is vectorised
        for (int64_t x = 0; x < columns; ++x) to[x] = widen<float>(from[x]);
      } else {
        for (int64_t x = 0; x < columns; ++x) to[x] = widen<float>(from[x * step]);
      }
    }
  }
  for (int64_t z = 0; z < size.z; ++z) {
    int64_t done = 0;
    for (int64_t y = 0; y < size.y; ++y) {
      const int64_t start = y * plan.pitch;
      for (done = std::max(done, start); done < start + size.x; done += kStrip) {
        sum_strip<Lanes>(box + z * plan.plane + done, plan.taps, results + done);
      }
      T* to = row(job.out, z, y);
      for (int32_t x = 0; x < size.x; ++x) to[x] = narrow<T>(results[start + x]);
    }
  }
}

template <class Lanes>
void run_tiles(const CorrelationPlan& plan, Queue& tiles) {
  std::vector<float> box(plan.plane * (plan.tile.z - 1 + plan.job.taps.z) + kStrip);
  std::vector<float> results(plan.pitch * plan.tile.y + kStrip);
  visit_correlated(plan.job.dtype, [&](auto element) {
    while (const auto index = tiles.take()) {
      run_tile<Lanes, decltype(element)>(plan, *index, box.data(), results.data());
    }
  });
}

}  // namespace tvr::cpu
