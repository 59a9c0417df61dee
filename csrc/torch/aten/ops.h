// The ops of torch in which `interpolate` and its gradient end.
#pragma once

#include <array>
#include <optional>

#include "torch/bridge.h"

namespace tvr::op::aten {

// Each is a forward op and a backward one.
struct Op {
  const char* name;
  int axes;
  tvr_interpolation mode;
  bool antialias = false;

  std::string name_of(bool backward) const { return concat(name, backward ? "_backward" : ""); }
  constexpr bool pools() const { return mode == TVR_AREA; }
  constexpr bool picks() const { return mode == TVR_NEAREST || mode == TVR_NEAREST_FLOOR; }
  constexpr bool has_corners() const { return !pools() && !picks(); }
};

inline constexpr Op kOps[] = {
    {"upsample_nearest2d", 2, TVR_NEAREST_FLOOR},
    {"upsample_nearest1d", 1, TVR_NEAREST_FLOOR},
    {"upsample_nearest3d", 3, TVR_NEAREST_FLOOR},
    {"_upsample_nearest_exact1d", 1, TVR_NEAREST},
    {"_upsample_nearest_exact2d", 2, TVR_NEAREST},
    {"_upsample_nearest_exact3d", 3, TVR_NEAREST},
    {"upsample_linear1d", 1, TVR_LINEAR},
    {"upsample_bilinear2d", 2, TVR_LINEAR},
    {"upsample_trilinear3d", 3, TVR_LINEAR},
    {"upsample_bicubic2d", 2, TVR_CUBIC},
    {"_upsample_bilinear2d_aa", 2, TVR_LINEAR, true},
    {"_upsample_bicubic2d_aa", 2, TVR_CUBIC, true},
    {"_upsample_lanczos2d_aa", 2, TVR_LANCZOS, true},
    {"_adaptive_avg_pool2d", 2, TVR_AREA},  // lines too, as images of one row
    {"_adaptive_avg_pool3d", 3, TVR_AREA},
};
inline constexpr const Op& kNearest2d = kOps[0];

// The schemas are these, with as many factors as axes:
//   upsampling   (input, size, [align_corners], *factors)
//     backward   (gradient, size, input_shape, [align_corners], *factors)
//   pooling      (input, size)
//     backward   (gradient, input)
struct Arguments {
  Tensor source;  // the input or the gradient
  Dims size{}, input_shape{};
  std::optional<Tensor> input{};
  bool align_corners = false;
  std::array<std::optional<double>, 3> factors{};
};

}  // namespace tvr::op::aten
