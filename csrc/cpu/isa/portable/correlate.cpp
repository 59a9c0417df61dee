#include <cstring>

#include "cpu/correlate/tiles.h"
#include "cpu/isa/portable/portable.h"

namespace tvr::cpu::portable {
namespace {

struct Lanes {
  static void sum_block(const float* inputs, std::span<const Tap> taps, float* sums) {
    // Half a strip fills the registers.
    using Vector = float __attribute__((vector_size(16)));
    for (int half = 0; half < kStrip; half += kStrip / 2) {
      Vector vectors[kStrip / 8] = {};
      for (const auto [offset, weight] : taps) {
        for (int i = 0; i < kStrip / 8; ++i) {
          Vector values;
          std::memcpy(&values, inputs + offset + half + 4 * i, sizeof values);
          vectors[i] += values * weight;
        }
      }
      std::memcpy(sums + half, vectors, sizeof vectors);
    }
  }
};

}  // namespace

void correlate(const CorrelationPlan& plan, Queue& tiles) { run_tiles<Lanes>(plan, tiles); }

}  // namespace tvr::cpu::portable
