// A call of torch's `interpolate`, or of its gradient, and what `enable` makes of it.
//
// csrc/torch/aten and the Python binding both use this folder, so it is part of the library that
// they share. It is no part of the C API's promise.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "tvresize.h"

namespace tvr::enable {

// docs/reference/enable.md explains the reasons to pass a call on.
enum class Verdict {
  kTaken,
  kNotOffered,
  kMightDiffer,
  kTooSmall,
  kNoFaster,
  kUntuned,
  kNoKernels,
  kOldDriver,
  kNoMemory,
};
inline constexpr const char* kVerdictNames[] = {"taken",
                                                "not offered",
                                                "might differ",
                                                "too small",
                                                "no faster",
                                                "untuned device",
                                                "no kernels for this GPU",
                                                "driver too old",
                                                "out of memory"};

// What a call of ours is up against.
enum class Rival {
  kKernel,       // one kernel of torch's
  kTorchvision,  // that and its own steps, which alone take longer than a small call of ours
  kNothing,      // torch would raise or crawl, as it does in deterministic mode
};

struct Axis {
  int64_t old_side, new_side;  // in the forward pass
  double factor;               // that spaces the samples; 0 if the sides do
  int64_t stride;              // of the tensor that is read
};

struct Call {
  int64_t images, channels, channel_stride;
  int count;  // of axes, from 1 to 3
  std::array<Axis, 3> axes;
  tvr_interpolation mode;
  bool antialias, align_corners;
  std::optional<tvr_dtype> dtype;
  std::optional<int32_t> gpu;
  bool backward = false;

  const Axis* begin() const { return axes.data(); }
  const Axis* end() const { return axes.data() + count; }
  const Axis& x() const { return axes[count - 1]; }
  bool picks() const { return mode == TVR_NEAREST || mode == TVR_NEAREST_FLOOR; }

  // These are real numbers, because an invalid call's would overflow.
  double planes() const { return 1.0 * images * channels; }
  double product(int64_t Axis::* side) const {
    double values = 1;
    for (const Axis& axis : *this) values *= axis.*side;
    return values;
  }
  double old_plane() const { return product(&Axis::old_side); }
  double new_plane() const { return product(&Axis::new_side); }
};

TVR_API Verdict judge(const Call& call, Rival rival = Rival::kKernel);

// Whether torch's kernels may depart from the rule that ours follow. For a valid call.
TVR_API bool might_differ(const Call& call);

// Whether this build has tuned kernels that the device can run: kTaken if so.
TVR_API Verdict judge_device(std::optional<int32_t> gpu);

// torch knows best, since its own choice of instruction set also decides which bytes it gives.
TVR_API extern std::atomic<bool> cpu_is_tuned;

// ---- Whether we would win. speed.cpp has every threshold for an eager call on a tensor. ----

// About the number of values that torch's kernel blends. Our kernels are faster for each value and
// cost more to start, so they win from some amount of work on.
TVR_API double work_of(const Call& call);

bool is_small(const Call& call);

// Why a call that is not small would still not win, or kTaken.
Verdict judge_speed(const Call& call, Rival rival);

// The part of that which looks only at the sizes of lines, volumes and "area".
TVR_API bool has_good_sides(const Call& call);

// For tests and benchmarks: no call is too small or too thin, and none has too many channels.
TVR_API void allow_any_size(bool any);

}  // namespace tvr::enable
