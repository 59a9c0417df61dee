#include <algorithm>

#include "enable/call.h"

namespace tvr::enable {
namespace {

struct Limits {
  // The least work. An H100 running torch's kernels does about 400,000 in a microsecond.
  double cpu_work = 150'000, gpu_work = 5'000'000, gpu_nearest_gradient_work = 16'000'000;
  // Fewer lines do not repay a table of weights as long as a line.
  int64_t cpu_lines = 48, gpu_lines = 8;
  // The least pixels in each of many planes. Our CPU kernels set up every plane.
  int64_t plane = 256;
  // They work on bands of 8 rows, or for bytes on words of a row, so very thin images waste them.
  int64_t side = 8;
  // With more channels innermost, torch's CPU kernels for narrow windows use whole vectors too.
  int64_t channels_to_enlarge = 32, channels_otherwise = 3;
};

constexpr Limits kUsual{}, kAnySize{1, 1, 1, 1, 1, 1, 1, 1024, 1024};
std::atomic<const Limits*> limits_in_force{&kUsual};

const Limits& limits() { return *limits_in_force.load(std::memory_order_relaxed); }

// A GPU kernel of torch's that walks through the planes in turn spends this many pixels on each.
constexpr double kPlaneInTurn = 20'000;
// Its gradients add atomically, and queue up once more outputs than this share an input.
constexpr double kUncrowded = 16;
// Wider windows are slow here, and torch's GPU kernels refuse some.
constexpr int64_t kMostReduction = 32;

bool is_image(const Call& call) { return call.count == 2 && call.mode != TVR_AREA; }

bool is_interleaved(const Call& call) {
  const bool one_pixel = (call.backward ? call.new_plane() : call.old_plane()) == 1;
  return call.channels > 1 && call.channel_stride == 1 && !(one_pixel && call.x().stride == 1);
}

double taps_of(const Call& call) {
  if (call.picks()) return call.count == 3 ? 4 : 1;
  if (call.mode == TVR_AREA) return 2;
  return call.mode == TVR_LINEAR ? 1 << call.count : call.mode == TVR_CUBIC ? 16 : 36;
}

// Whether torch's GPU kernel may have a thread for each pixel, which visits every plane.
bool walks_planes(const Call& call) {
  if (call.backward) return !(is_image(call) && call.mode == TVR_LINEAR && !call.antialias);
  if (call.picks() || call.antialias || call.mode == TVR_AREA) return false;
  return !(is_image(call) && call.mode == TVR_LINEAR && call.channels >= 16 &&
           is_interleaved(call));
}

bool reduces_too_much(const Call& call) {
  const int64_t most = call.dtype == TVR_FLOAT64 ? kMostReduction / 2 : kMostReduction;
  return call.antialias && std::ranges::any_of(call, [&](const Axis& axis) {
           return axis.old_side > 1.0 * most * std::max<int64_t>(axis.new_side - 1, 1);
         });
}

// Transposed planes slow our GPU kernels, but not to the pace of torch's antialiased ones. A
// gradient is copied first, by torch and by us.
bool has_good_strides(const Call& call) {
  if (call.backward || is_interleaved(call) || call.x().stride == 1) return true;
  return is_image(call) &&
         (call.x().old_side == 1 || (call.gpu && call.antialias && call.axes[0].stride == 1));
}

Verdict judge_cpu_image(const Call& call) {
  const int64_t height = call.axes[0].new_side, width = call.x().new_side;
  const double old = call.old_plane(), now = call.new_plane();
  const bool interleaved = is_interleaved(call);
  if (height == call.axes[0].old_side && width == call.x().old_side) return Verdict::kNoFaster;
  if (height < limits().side && width > 16 * height) return Verdict::kNoFaster;
  // torch visits only the few inputs that have a gradient.
  if (call.backward && !call.antialias && old > 4 * now) return Verdict::kNoFaster;
  if (std::max(old, now) < limits().plane && (interleaved ? call.images : call.planes()) > 16) {
    return Verdict::kTooSmall;
  }
  const int64_t most =
      call.backward || old > now ? limits().channels_otherwise : limits().channels_to_enlarge;
  if (interleaved && call.channels > most && taps_of(call) <= 4 && !call.antialias) {
    return Verdict::kNoFaster;
  }
  // Our integer kernels need longer rows.
  const bool narrow = call.dtype == TVR_UINT8 && 4.0 * width < std::min<int64_t>(height, 200);
  return narrow ? Verdict::kNoFaster : Verdict::kTaken;
}

}  // namespace

double work_of(const Call& call) {
  const bool reads_all = call.antialias || call.mode == TVR_AREA;
  const double plane = std::max(reads_all ? call.old_plane() : 0, call.new_plane());
  return taps_of(call) * call.planes() * plane;
}

bool is_small(const Call& call) {
  // torch's integer filters take a quarter of the time.
  const double work = work_of(call) / (call.dtype == TVR_UINT8 && !call.picks() ? 4 : 1);
  if (!call.gpu) return work < limits().cpu_work;
  if (call.backward && call.picks()) return work < limits().gpu_nearest_gradient_work;
  const double waiting = walks_planes(call) ? taps_of(call) * call.planes() * kPlaneInTurn : 0;
  const double crowding = call.backward ? call.new_plane() / call.old_plane() / kUncrowded : 1;
  return work * std::max(crowding, 1.0) + waiting < limits().gpu_work;
}

bool has_good_sides(const Call& call) {
  if (is_image(call)) return true;
  const auto steep = [](const Axis& axis) {
    return axis.old_side > 1.0 * kMostReduction * axis.new_side;
  };
  if (call.mode == TVR_AREA && std::ranges::any_of(call, steep)) return false;
  if (call.count == 1 && call.planes() < (call.gpu ? limits().gpu_lines : limits().cpu_lines)) {
    return false;
  }
  if (call.gpu) return true;
  const double old = call.old_plane(), now = call.new_plane();
  // torch visits only the inputs that it needs.
  if (call.mode != TVR_AREA && old > now * (call.picks() ? 1 : 1 << call.count)) return false;
  if (call.x().new_side < limits().side && old > now) return false;
  const Axis depth = call.count == 3 ? call.axes[0] : Axis{1, 1, 0, 0};
  const auto changes = [](const Axis& axis) { return axis.old_side != axis.new_side; };
  return 2 * std::max(old / depth.old_side, now / depth.new_side) >= limits().plane &&
         std::ranges::any_of(call, changes);
}

Verdict judge_speed(const Call& call, Rival rival) {
  if (reduces_too_much(call)) return Verdict::kNoFaster;
  if (rival == Rival::kNothing) return Verdict::kTaken;
  if (call.dtype == TVR_FLOAT64 || !has_good_strides(call)) return Verdict::kNoFaster;
  if (is_image(call)) return call.gpu ? Verdict::kTaken : judge_cpu_image(call);
  if (is_interleaved(call)) {
    const bool transposes = call.count == 1 && call.mode != TVR_AREA;  // to a contiguous result
    if (transposes || (!call.gpu && call.channels > limits().channels_to_enlarge)) {
      return Verdict::kNoFaster;
    }
  }
  return has_good_sides(call) ? Verdict::kTaken : Verdict::kNoFaster;
}

void allow_any_size(bool any) { limits_in_force = any ? &kAnySize : &kUsual; }

}  // namespace tvr::enable
