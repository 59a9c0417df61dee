#include "core/axis.h"

#include <algorithm>
#include <numeric>

namespace tvr {
namespace {

void set_nearest(Axis& axis, tvr_coordinates coordinates, double scale) {
  const auto ratio = [](int32_t a, int32_t b) {
    return static_cast<float>(a) / static_cast<float>(b);
  };
  axis.sampler = Sampler::kNearest;
  axis.step = scale != 0 ? static_cast<float>(scale) : ratio(axis.box_size, axis.resized);
  if (coordinates == TVR_ALIGN_CORNERS) {
    axis.step = axis.resized > 1 ? ratio(axis.box_size - 1, axis.resized - 1) : 0;
  } else if (coordinates == TVR_PYTORCH_HALF_PIXEL && axis.resized == 1) {
    axis.step = 0;
  } else if (coordinates != TVR_ASYMMETRIC) {
    axis.before = 0.5f;
    axis.after = coordinates == TVR_TF_HALF_PIXEL_FOR_NN ? 0 : -0.5f;
  }
}

void set_filter(Axis& axis, const Mode& mode, const tvr_options& options) {
  axis.sampler = Sampler::kFilter;
  axis.interpolation = static_cast<uint8_t>(options.interpolation);
  axis.closed = mode.closed;
  axis.antialias = options.antialias;
  if (options.coordinates == TVR_ALIGN_CORNERS) {
    axis.scale = axis.resized > 1 ? (axis.box_size - 1.0) / (axis.resized - 1.0) : 0;
    // With antialias torch takes this scale but keeps half-pixel centres, and so do we.
    if (!axis.antialias) axis.shift = 0.5 - 0.5 * axis.scale;
  }
  // A pixel on the boundary between two boxes belongs to the first, whichever way its position
  // rounds. The libraries' own arithmetic leaves that to chance.
  if (mode.closed && axis.arithmetic == Arithmetic::kFloat) axis.shift += 0x1p-48 * axis.box_size;
  const double dilation = axis.antialias ? std::max(axis.scale, 1.0) : 1;
  axis.support = mode.radius * dilation;
  axis.sharpness = 1 / dilation;
}

// A window that starts r / resized into a pixel is ceil((r + box_size) / resized) wide, and r is a
// multiple of the sizes' common divisor.
void set_area(Axis& axis) {
  axis.sampler = Sampler::kFilter;
  axis.interpolation = TVR_AREA;
  axis.antialias = true;
  const int32_t latest_start = axis.resized - std::gcd(axis.box_size, axis.resized);
  axis.support = 0.5 * (1.0 * latest_start + axis.box_size) / axis.resized;
}

// The most outputs that take one pixel. Float32 rounding and clamping leave no formula for it.
int32_t longest_run(const Axis& axis) {
  int32_t longest = 0, run = 0;
  int64_t previous = -1;
  for (int32_t i = 0; i < axis.resized; ++i) {
    const int64_t j = axis.nearest(i);
    run = j == previous ? run + 1 : 1;
    longest = std::max(longest, run);
    previous = j;
  }
  return longest;
}

// No fewer, without a look at every output. The runs at the ends, which clamping may have
// lengthened, are searched for. The others allow for four roundings of each position, unless the
// positions are exact and all ties go the same way.
int32_t bound_on_runs(const Axis& axis) {
  const auto up_to = [&](int32_t pixel) {
    return axis.first_where(0, [&](int32_t i) { return axis.nearest(i) > pixel; });
  };
  const int32_t first = up_to(axis.nearest(0));
  const int32_t last = axis.resized - up_to(axis.nearest(axis.resized - 1) - 1);
  int exponent;
  const bool exact = std::frexp(axis.step, &exponent) == 0.5f && axis.rounding != TVR_ROUND &&
                     axis.resized * std::max(axis.step, 1.0f) <= 0x1p22f;
  const double between =
      exact ? 1 / axis.step : (1 + 0x1p-20) / axis.step + 0x1p-21 * axis.resized + 1;
  return std::max({first, last, static_cast<int32_t>(std::min<double>(between, axis.resized))});
}

int32_t widest_window(const Axis& axis) {
  if (axis.picks()) return 1;
  if (axis.sampler == Sampler::kNearest) {
    // A short axis is quickly looked at, and on a vast one the bound would multiply the tables.
    const bool is_bounded = axis.resized > 1 << 12 && axis.resized <= 1 << 25;
    return is_bounded ? bound_on_runs(axis) : longest_run(axis);
  }
  if (!axis.transposed) {
    return static_cast<int32_t>(
        std::min<int64_t>(axis.width(), std::min(axis.box_size, axis.source)));
  }
  // Rounding can put a pixel on the closed end of one window and the open end of the next.
  const double width = 2 * axis.support / axis.scale + axis.closed;
  return static_cast<int32_t>(std::min<double>(std::ceil(width), axis.resized));
}

}  // namespace

double Axis::origin() const {
  if (transposed) return (0.5 - support - shift) / scale + 0.5;
  return centre(offset) - support + 0.5 + box_start;
}

int64_t Axis::width() const {
  // Shrinking by an odd whole number centres each window on a pixel, and its ends on two more.
  const auto whole = static_cast<int64_t>(scale);
  const bool centred = whole == scale && whole > 1 && whole % 2 == 1 && antialias && !closed &&
                       interpolation != TVR_AREA;
  return ceiling(2 * support) - centred;
}

int64_t Axis::span(int32_t n) const {
  double travel = n - 1;  // from the first window's start to the last one's, once truncated
  int32_t margin = 0;
  if (n > 1 && sampler == Sampler::kFilter) {
    travel = travel * stride() + 0x1p-16;
    margin = 1;
  } else if (n > 1 && sampler == Sampler::kNearest) {
    travel = transposed ? travel * taps : travel * step + 0x1p-21 * box_size;  // float32's error
    margin = transposed ? 0 : 2;
  }
  return std::min<int64_t>(static_cast<int64_t>(std::min(travel, 0x1p32)) + margin + taps,
                           in_size());
}

Axis make_axis(int32_t in_size, int32_t out_size, const tvr_axis& steps, const Sampling& options,
               bool resample) {
  Axis axis{};
  axis.arithmetic = arithmetic_of(options.match);
  axis.transposed = options.transpose;
  axis.source = options.transpose ? out_size : in_size;
  axis.outputs = options.transpose ? in_size : out_size;
  axis.box_start = steps.box_start;
  axis.box_size = steps.box_size != 0 ? steps.box_size : axis.source;
  axis.resized = steps.resized != 0 ? steps.resized : axis.outputs;
  axis.offset = steps.offset;
  axis.flip = steps.flip;
  axis.rounding = static_cast<uint8_t>(options.rounding);
  axis.scale = steps.scale != 0 ? steps.scale : 1.0 * axis.box_size / axis.resized;
  // OpenCV divides twice, which can change the last bit.
  if (axis.arithmetic == Arithmetic::kOpenCv) axis.scale = 1 / (1.0 * axis.resized / axis.box_size);
  axis.support = 0.5;

  if (axis.box_size == axis.resized && !resample) {
    axis.sampler = Sampler::kCopy;
    axis.scale = 1;
  } else if (axis.box_size == 1) {  // every filter's weights add up to 1
    set_nearest(axis, TVR_ASYMMETRIC, 0);
  } else if (options.interpolation == TVR_AREA) {
    set_area(axis);
  } else if (const Mode mode = mode_of(options.interpolation); mode.radius > 0) {
    set_filter(axis, mode, options);
  } else if (options.coordinates != TVR_DEFAULT_COORDINATES) {
    set_nearest(axis, options.coordinates, steps.scale);
  } else {
    const bool centred = options.interpolation == TVR_NEAREST;
    set_nearest(axis, centred ? TVR_TF_HALF_PIXEL_FOR_NN : TVR_ASYMMETRIC, steps.scale);
  }
  axis.taps = widest_window(axis);
  return axis;
}

}  // namespace tvr
