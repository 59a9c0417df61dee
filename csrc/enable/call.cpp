#include "enable/call.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/dtype.h"
#include "cuda/runtime/runtime.h"
#include "enable/gate.h"

namespace tvr::enable {
namespace {

constexpr int64_t kLongest = 1 << 22;           // float32 holds every position along such a side
constexpr int64_t kTooMany = int64_t{1} << 31;  // values, for some of torch's kernels

bool is_offered(const Call& call) {
  const auto is_empty = [](const Axis& axis) { return std::min(axis.old_side, axis.new_side) < 1; };
  if (!call.dtype || call.planes() < 1 || std::ranges::any_of(call, is_empty)) return false;
  if (call.mode == TVR_LANCZOS && (call.align_corners || !call.antialias)) return false;
  if (is_floating(*call.dtype)) return true;
  const bool filters_bytes = call.count == 2 && call.mode != TVR_AREA && !call.align_corners;
  return call.dtype == TVR_UINT8 && !call.backward && (call.picks() || filters_bytes);
}

bool picks_alike(const Axis& axis, const Call& call) {
  const auto [least, most] = std::minmax(axis.old_side, axis.new_side);
  if (call.gpu) {
    // torch's gradient rounds the inverse ratio, so only a power of two is sure to undo a pick.
    return !call.backward || (most % least == 0 && std::has_single_bit<uint64_t>(most / least));
  }
  // torch can round the other way where an output is centred between the first two pixels.
  const int64_t common = std::gcd(least, most);
  return call.mode == TVR_NEAREST_FLOOR || axis.old_side != 2 * common || axis.new_side == common;
}

bool might_differ_along(const Axis& axis, const Call& call) {
  if (std::max(axis.old_side, axis.new_side) > kLongest) return true;
  // torch's GPU kernels find their windows in 32 bits.
  if (call.mode == TVR_AREA) return call.gpu && axis.old_side * axis.new_side >= kTooMany;
  if (call.picks() && !picks_alike(axis, call)) return true;
  if (axis.factor == 0) return false;
  const double scaled = axis.old_side * axis.factor;
  if (call.picks() || call.dtype == TVR_UINT8) return scaled != axis.new_side;
  // torch's kernels disagree on whether to copy an axis that keeps its size under another factor.
  return std::floor(scaled) != axis.new_side ||
         (axis.new_side == axis.old_side && axis.factor != 1);
}

}  // namespace

std::atomic<bool> cpu_is_tuned{false}, takes_gradients{false};

Gate& gate() {
  thread_local Gate own;
  return own;
}

bool might_differ(const Call& call) {
  if (call.planes() * std::max(call.old_plane(), call.new_plane()) >= kTooMany) return true;
  // Some kernels read a lone column's wrong rows.
  if (call.x().new_side == 1 || (call.x().old_side == 1 && call.old_plane() > 1)) return true;
  return std::ranges::any_of(call,
                             [&](const Axis& axis) { return might_differ_along(axis, call); });
}

Verdict judge_device(std::optional<int32_t> gpu) {
  if (!gpu) return cpu_is_tuned ? Verdict::kTaken : Verdict::kUntuned;
  switch (cuda::obstacle_on(*gpu)) {
    case cuda::Obstacle::kNone: return Verdict::kTaken;
    case cuda::Obstacle::kNoKernels: return Verdict::kNoKernels;
    case cuda::Obstacle::kOldDriver: return Verdict::kOldDriver;
    default: return Verdict::kUntuned;
  }
}

Verdict judge(const Call& call, Rival rival) {
  if (!is_offered(call)) return Verdict::kNotOffered;
  if (rival == Rival::kKernel && is_small(call)) return Verdict::kTooSmall;
  if (const Verdict device = judge_device(call.gpu); device != Verdict::kTaken) return device;
  if (const Verdict speed = judge_speed(call, rival); speed != Verdict::kTaken) return speed;
  return might_differ(call) ? Verdict::kMightDiffer : Verdict::kTaken;
}

}  // namespace tvr::enable
