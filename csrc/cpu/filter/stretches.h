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
  void sum(Taps<Real> taps, std::span<Real> sums, Pass pass) {
    if (std::is_same_v<Real, double> || taps.taps <= kTapsPerStretch) return pass(taps);
    probe::note("filter_stretches");
    totals_.assign(sums.size(), 0);
    const Stretch all = taps.stretch;
    for (int64_t begin = all.begin; begin < all.end; begin += kTapsPerStretch) {
      taps.stretch = {begin, std::min(begin + kTapsPerStretch, all.end)};
      pass(taps);
      for (size_t i = 0; i < sums.size(); ++i) totals_[i] += sums[i];
    }
    std::ranges::copy(totals_, sums.begin());
  }

 private:
  std::vector<double> totals_;
};

}  // namespace tvr::cpu
