// The sampling maths, for host and device.
//
// An axis maps each output index to a window of input indices with a weight for each. Crops, flips,
// padding, every filter and every nearest rule are stated here and nowhere else: kernels see only
// windows and weights.
//
//   input image   0 ......................................... source
//   box                box_start [ ......... box_size ) ................. may overhang: zeros
//   resized box                  0 ....... resized
//   output                          offset [ outputs ) .................. may overhang or flip
//
// Pixel j covers [j, j + 1). Filter positions and weights are float64; nearest positions are
// float32, Pillow's running sum or OpenCV's product, because that rounding is part of their
// definition.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/filters.h"
#include "core/running_sum.h"
#include "tvresize.h"

namespace tvr {

enum class Sampler : uint8_t {
  kCopy,  // the box keeps its size
  kNearest,
  kFilter,
};

// Input indices [first, first + count). An empty window still has `first` inside the input, and
// `first` moves monotonically with the output index.
struct Window {
  int32_t first, count;
  TVR_HD int32_t end() const { return first + count; }
};

struct Axis {
  // Filters: resized pixel i is centred on (i + 0.5) * scale + shift in the box, and reads pixels
  // closer than `support`. The filter's argument is the distance times `sharpness`.
  double scale, shift, support, sharpness;
  // Nearest: its position is (i + before) * step + after.
  float before, step, after;

  int32_t source, box_start, box_size, resized, offset, outputs;
  // No window is wider. It is at least 1, and may be more than in_size() where the box overhangs.
  int32_t taps;
  Sampler sampler;
  Arithmetic arithmetic;
  uint8_t interpolation;  // a tvr_interpolation
  uint8_t rounding;       // a tvr_rounding
  bool antialias;  // taps outside the box are dropped and the rest normalised, instead of clamped
  bool closed;     // see Mode
  bool flip;
  bool transposed;  // the gradient: reads `outputs` values and writes `source`

  bool operator==(const Axis&) const = default;

  TVR_HD int32_t in_size() const { return transposed ? outputs : source; }
  TVR_HD int32_t out_size() const { return transposed ? source : outputs; }

  // Whether each output is one input value or padding, so that no arithmetic is needed.
  TVR_HD bool picks() const {
    return sampler == Sampler::kCopy || (sampler == Sampler::kNearest && !transposed);
  }

  // No fewer than the inputs from first to last that `n` neighbouring outputs read, when each reads
  // `taps` from padded_first().
  int64_t span(int32_t n) const;

  // Away from the edges, the window of output `o` starts at about origin() + o * stride(), if the
  // axis is not flipped.
  double origin() const;
  double stride() const { return transposed ? 1 / scale : scale; }

  // For a forward filter: no window is wider, however far the box goes.
  int64_t width() const;

  // For an axis that picks(): the input index for output `o`, or -1 for padding.
  TVR_HD int32_t pick(int32_t o) const {
    const int64_t i = resized_index(o);
    // Unsigned, an index before the image wraps round to beyond it.
    const uint32_t j = static_cast<uint32_t>(nearest(static_cast<int32_t>(i))) + box_start;
    return is_resized(i) && j < static_cast<uint32_t>(source) ? static_cast<int32_t>(j) : -1;
  }

  // pick(), where it is known not to be padding.
  TVR_HD int32_t pick_inside(int32_t o) const {
    return nearest(static_cast<int32_t>(resized_index(o))) + box_start;
  }

  TVR_HD Window window(int32_t o) const {
    return transposed ? transposed_window(o) : forward_window(o);
  }

  // Where window(o) ends. If the axis is not flipped this never falls, even at an empty window.
  TVR_HD int32_t reached(int32_t o) const {
    if (transposed) {
      const Window w = transposed_window(o);
      return w.count == 0 && box_range(w.first).end <= o ? resized : w.end();
    }
    const int64_t i = resized_index(o);
    const Range in_box = box_range(closest_resized(i));
    return in_source(i < 0 ? in_box.begin : in_box.end);
  }

  // The window widened to exactly `taps` inputs, if the image has as many, starts here.
  TVR_HD int32_t padded_first(Window w) const {
    return w.first < in_size() - taps ? w.first : in_size() - taps;
  }

  // The weight of input `j`, which is in window(o), is raw_weight(o, j) / total(normaliser(o, j)).
  TVR_HD double raw_weight(int32_t o, int32_t j) const {
    return transposed ? box_weight(j, o)
                      : box_weight(static_cast<int32_t>(resized_index(o)), j - box_start);
  }
  TVR_HD int32_t normaliser(int32_t o, int32_t j) const { return transposed ? j : o; }

  // The sum that normalises forward output `o`: 1 unless antialiased. `parts` callers can share the
  // work by each passing its own `part` and adding their results. With kCoarse, the terms are
  // rounded to multiples of 2^-40. That is ample for float32, and any sum below 2^13 is then exact,
  // so it is the same however it is shared.
  template <bool kCoarse = false>
  TVR_HD double total(int32_t o, int part = 0, int parts = 1) const {
    const int64_t i = resized_index(o);
    if (!antialias || !is_resized(i)) return part == 0;
    if (interpolation == TVR_AREA) return part == 0 ? area_size(o) : 0;
    const Range in_box = box_range(static_cast<int32_t>(i));
    const double middle = centre(static_cast<int32_t>(i));
    double sum = 0;
    TVR_ROLLED
    for (uint32_t j = in_box.begin + static_cast<uint32_t>(part);
         j < static_cast<uint32_t>(in_box.end); j += parts) {
      sum += kCoarse ? weight_at(j, middle) + 0x1.8p12 - 0x1.8p12 : weight_at(j, middle);
    }
    return sum;
  }

  // For TVR_AREA: the pixels that forward output `o` is the mean of, in the image or beyond it.
  TVR_HD int32_t area_size(int32_t o) const {
    const int32_t i = closest_resized(resized_index(o));
    return area_edge(i + 1, resized - 1) - area_edge(i, 0);
  }

  // Whether nearest() follows Pillow or OpenCV, and not `before`, `step` and `after`.
  TVR_HD bool has_float64_picks() const {
    return sampler == Sampler::kNearest &&
           (arithmetic == Arithmetic::kPillow || arithmetic == Arithmetic::kOpenCv);
  }

  // For kCopy and kNearest: the box pixel that resized pixel `i` takes.
  TVR_HD int32_t nearest(int32_t i) const {
    if (has_float64_picks()) {
      const int32_t index = arithmetic == Arithmetic::kOpenCv
                                ? saturated(i * scale)
                                : truncated_running_sum(scale, clamp(i, 0, resized));
      return clamp(index, 0, box_size - 1);
    }
    const float position = unfused_product(static_cast<float>(i) + before, step) + after;
    const float below = floorf(position);
    int32_t index = saturated(below);
    if (rounding != TVR_FLOOR) {
      const float fraction = position - below, threshold = rounding == TVR_CEIL ? 0.0f : 0.5f;
      const bool tie_up =
          rounding == TVR_ROUND_PREFER_CEIL || (rounding == TVR_ROUND && (index & 1));
      index += fraction > threshold || (tie_up && fraction == threshold);
    }
    return clamp(sampler == Sampler::kCopy ? i : index, 0, box_size - 1);
  }

  // Where output `o` lies in the resized box, or outside it.
  TVR_HD int64_t resized_index(int32_t o) const {
    return int64_t{offset} + (flip ? outputs - 1 - o : o);
  }
  TVR_HD bool is_resized(int64_t i) const {
    return static_cast<uint64_t>(i) < static_cast<uint32_t>(resized);
  }
  TVR_HD int32_t closest_resized(int64_t i) const {
    return is_resized(i) ? static_cast<int32_t>(i) : (i < 0 ? 0 : resized - 1);
  }

  // The first resized index at which `holds`, which changes once from false to true, is true. The
  // search gallops out from `guess`.
  template <class Predicate>
  TVR_HD int32_t first_where(double guess, Predicate holds) const {
    int32_t low = 0, high = resized, probe = clamp(saturated(fmax(guess, 0.0)), 0, resized - 1);
    TVR_ROLLED
    for (uint32_t hop = 1; low < high;) {
      const bool downwards = holds(probe);
      if (downwards) {
        high = probe;
      } else {
        low = probe + 1;
      }
      const uint32_t left = high - low;
      if (hop > left) {  // it has been overtaken, so the search halves from here on
        probe = low + left / 2;
      } else {
        probe = downwards ? probe - hop : probe + hop;
        hop *= 2;
      }
    }
    return low;
  }

 private:
  template <class Index>
  struct Interval {
    Index begin, end;
  };
  using Range = Interval<int32_t>;

  // A boundary between box pixels, as the closest one in the source.
  TVR_HD int32_t in_source(int32_t j) const {
    const uint32_t sum = static_cast<uint32_t>(j) + box_start;
    if (sum <= static_cast<uint32_t>(source)) return static_cast<int32_t>(sum);
    return box_start < -j ? 0 : source;
  }

  TVR_HD double centre(int32_t i) const { return unfused_product(i + 0.5, scale) + shift; }

  // The pixels within `support` of a centre, inside the box or not. The width is capped so that
  // rounding cannot add a pixel, of weight zero, beyond what `taps` allows for.
  TVR_HD Interval<double> reach(double middle) const {
    const double begin = floor(middle - support + 0.5);
    const double end = closed ? floor(middle + support + 0.5) : ceil(middle + support - 0.5);
    const double limit = begin + ceil(2 * support);
    return {begin, end < limit ? end : limit};
  }

  // floor((i * box_size + extra) / resized), for `extra` of 0 or resized - 1. A GPU takes longer to
  // divide integers than to correct a guess.
  TVR_HD int32_t area_edge(int32_t i, int32_t extra) const {
    const int32_t guess = saturated(i * scale + 0.5);
    const int64_t rest = int64_t{i} * box_size + extra - int64_t{guess} * resized;
    return guess + (rest >= resized) - (rest < 0);
  }

  TVR_HD Range box_range(int32_t i) const {
    if (sampler != Sampler::kFilter) {
      const int32_t j = nearest(i);
      return {j, j + 1};
    }
    if (interpolation == TVR_AREA) return {area_edge(i, 0), area_edge(i + 1, resized - 1)};
    const Interval<double> all = reach(centre(i));
    return {clamp(saturated(all.begin), 0, box_size - 1), clamp(saturated(all.end), 1, box_size)};
  }

  TVR_HD Window forward_window(int32_t o) const {
    const int64_t i = resized_index(o);
    const Range in_box = box_range(closest_resized(i));
    const int32_t begin = in_source(in_box.begin), end = in_source(in_box.end);
    return {begin < source ? begin : source - 1, is_resized(i) ? end - begin : 0};
  }

  // The forward outputs that read source pixel `j`. More than `taps` can arise only from rounding
  // at the very edge of the support, where the weight is zero.
  TVR_HD Window transposed_window(int32_t j) const {
    const double middle = (j + 0.5 - shift) / scale, radius = support / scale;
    int32_t begin = 0, end = 0;
    TVR_ROLLED
    for (int is_end = 0; is_end <= 1; ++is_end) {
      begin = end;
      end = first_where((is_end ? middle + radius : middle - radius) + 0.5, [&](int32_t i) {
        const Range reads = box_range(i);
        return (is_end ? reads.begin : reads.end) > j;
      });
    }
    return {begin < resized ? begin : resized - 1, clamp(end - begin, 0, taps)};
  }

  TVR_HD double weight_at(double pixel, double middle) const {
    const double away = pixel + 0.5 - middle;
    return filter_at(interpolation, {fabs(away) * sharpness, away < 0, antialias, false});
  }

  TVR_HD double box_weight(int32_t i, int32_t j) const {
    if (sampler != Sampler::kFilter) return 1;
    const double middle = centre(i);
    Interval<double> folded{1.0 * j, j + 1.0};
    if (!antialias && (j == 0 || j == box_size - 1)) {  // taps beyond an edge read the edge
      const Interval<double> all = reach(middle);
      if (j == 0) folded.begin = all.begin;
      if (j == box_size - 1) folded.end = all.end;
    }
    double sum = 0;
    TVR_ROLLED
    for (double k = folded.begin; k < folded.end; ++k) {
      sum += weight_at(k, middle);
      if (antialias) break;  // where that is a constant, there is then no loop
    }
    return sum;
  }
};

// What the axes of a request share.
struct Sampling : tvr_options {
  tvr_match match;
};

// The axis between tensors of these extents. The arguments have been validated. A box that keeps
// its size is copied, unless `resample`.
Axis make_axis(int32_t in_size, int32_t out_size, const tvr_axis& steps, const Sampling& sampling,
               bool resample = false);

}  // namespace tvr
