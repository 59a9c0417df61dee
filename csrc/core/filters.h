// The table of interpolation modes, for host and device. The ops, the Python package and the checks
// all read it, so a new filter is a row here and a name in tvresize.h.
#pragma once

#include <cmath>

#include "core/portability.h"
#include "tvresize.h"

namespace tvr {

struct Mode {
  const char* name;      // as in torchvision; null if there is no such mode
  const char* constant;  // as in tvresize.h, less the prefix
  double radius;         // the filter is zero beyond it; 0 for the nearest modes
  bool needs_antialias = false;
  bool in_torchvision = true;  // for tensors
  bool closed = false;         // the filter is not yet zero at +radius
};

// Where a filter is evaluated.
struct FilterPoint {
  double distance;  // from the centre
  bool before;      // the centre
  bool antialias;
  // Every operation is to round as it does in Pillow and torchvision. Otherwise a filter is free to
  // take a shorter or a more accurate way.
  bool verbatim;
};

namespace filters {

inline constexpr double kPi = 3.14159265358979323846;

TVR_HD double sinc(double x) {
  const double angle = unfused_product(x, kPi);
  return x == 0 ? 1 : sin(angle) / angle;
}

// x * a + b, with two roundings.
TVR_HD double horner(double x, double a, double b) { return unfused_product(x, a) + b; }

TVR_HD double triangle(FilterPoint at) { return at.distance < 1 ? 1 - at.distance : 0; }

TVR_HD double cubic(FilterPoint at) {
  const double x = at.distance, a = at.antialias ? -0.5 : -0.75;  // Keys's parameter
  // Both are worked out, which saves a GPU the branches.
  const double inner = at.verbatim ? horner(x, unfused_product(x, horner(x, a + 2, -(a + 3))), 1)
                                   : ((a + 2) * x - (a + 3)) * x * x + 1;
  const double outer = at.verbatim ? horner(x, horner(x, horner(x, a, -5 * a), 8 * a), -4 * a)
                                   : a * (x - 1) * (x - 2) * (x - 2);
  return x < 1 ? inner : (x < 2 ? outer : 0);
}

TVR_HD double lanczos(FilterPoint at) {
  const double x = at.distance;
  if (at.verbatim) return x < 3 ? unfused_product(sinc(x), sinc(x / 3)) : 0;
  if (x >= 3 || x == floor(x)) return x == 0;
  // sinc(x) sinc(x / 3), with sin(3t) = sin(t) (3 - 4 sin(t)^2).
#ifdef __CUDA_ARCH__
  const double sine = sinpi(x / 3);
#else
  const double sine = sin(x * (kPi / 3));
#endif
  return 3 * sine * sine * (3 - 4 * sine * sine) / (kPi * x * kPi * x);
}

TVR_HD double box(FilterPoint at) { return at.before ? at.distance < 0.5 : at.distance <= 0.5; }

TVR_HD double hamming(FilterPoint at) {
  const double x = at.distance;
  if (x == 0 || x >= 1) return x == 0;
#ifdef __CUDA_ARCH__  // sin and cos would give every kernel that has a filter a stack frame
  if (!at.verbatim) return sinpi(x) / (kPi * x) * (0.54 + 0.46 * cospi(x));
#endif
  const double cosine = cos(unfused_product(x, kPi));
  return unfused_product(sinc(x),
                         at.verbatim ? horner(cosine, 0.46f, 0.54f) : horner(cosine, 0.46, 0.54));
}

// Axis sets its windows by a rule of their own.
TVR_HD double flat(FilterPoint) { return 1; }

TVR_HD double none(FilterPoint) { return 0; }

// Returns use(mode, shape) for the row of `id`.
template <class Use>
TVR_HD auto with_row(tvr_interpolation id, Use use) {
#define TVR_ROW(constant, name, shape, ...) \
  case TVR_##constant:                      \
    return use(Mode{name, #constant, __VA_ARGS__}, [](FilterPoint at) { return shape(at); })
  // clang-format off
  switch (id) {
    //      in the C enum  name             shape     radius  needs_antialias, in_torchvision, closed
    TVR_ROW(NEAREST,       "nearest-exact", none,     0);
    TVR_ROW(NEAREST_FLOOR, "nearest",       none,     0);
    TVR_ROW(LINEAR,        "bilinear",      triangle, 1);
    TVR_ROW(CUBIC,         "bicubic",       cubic,    2);
    TVR_ROW(LANCZOS,       "lanczos",       lanczos,  3,      true);
    TVR_ROW(BOX,           "box",           box,      0.5,    true, false, true);
    TVR_ROW(HAMMING,       "hamming",       hamming,  1,      true, false);
    TVR_ROW(AREA,          "area",          flat,     0.5,    false, false);
  }
  // clang-format on
#undef TVR_ROW
  return use(Mode{nullptr, nullptr, 0}, [](FilterPoint) { return 0.0; });
}

}  // namespace filters

// The modes are numbered from 0 with no gaps.
TVR_HD Mode mode_of(tvr_interpolation id) {
  return filters::with_row(id, [](Mode mode, auto) { return mode; });
}

TVR_HD double filter_at(tvr_interpolation id, FilterPoint at) {
  return filters::with_row(id, [=](Mode, auto shape) { return shape(at); });
}

}  // namespace tvr
