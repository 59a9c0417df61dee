// Resizes one tensor of shape [..., C, *axes] into another.
#pragma once

#include <array>

#include "torch/bridge.h"

namespace tvr::op {

// The axes that are resized, and for each the `scale` of a tvr_axis, from the last on.
struct Axes {
  size_t count = 2;
  std::array<double, 3> scales{};
};

void run(const Tensor& input, const Tensor& out, const tvr_request& request, const Axes& axes = {},
         bool threads = true);

}  // namespace tvr::op
