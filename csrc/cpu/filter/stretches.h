// Sums of more terms than float32 can take. Either pass makes them a stretch at a time.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "core/probe.h"
#include "cpu/filter/kernels.h"

namespace tvr::cpu {

// The source rows of a band, from the start of the block or stretch that the first is in. These are
// counted from the top of the box, and so are the same in any band.
inline Stretch stretch_of(Window band, const Axis& axis) {
  const int64_t depth = int64_t{band.first} - axis.box_start;
  const int64_t into = axis.taps > kTapsPerStretch ? depth % kTapsPerStretch : depth % kTapsPerSum;
  return {band.first - into, band.end()};
}

template <class Real>
class Stretches {
 public:
  // Calls pass(taps), which fills `sums`: once if that is accurate enough, or for each stretch.
  template <class Pass>
  void sum(const Taps<Real>& all, std::span<Real> sums, Pass pass) {
    if (std::is_same_v<Real, double> || all.taps <= kTapsPerStretch) return pass(all);
    probe::note("filter_stretches");
    totals_.assign(sums.size(), 0);
    Taps<Real> taps = all;
    taps.top_up = 0;
    for (int64_t begin = all.stretch.begin; begin < all.stretch.end; begin += kTapsPerStretch) {
      taps.stretch = {begin, std::min(begin + kTapsPerStretch, all.stretch.end)};
      pass(taps);
      for (size_t i = 0; i < sums.size(); ++i) totals_[i] += sums[i];
    }
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = totals_[i] * (1.0 + all.top_up);
  }

 private:
  std::vector<double> totals_;
};

}  // namespace tvr::cpu
