// torch's own kernel for an op that ours has replaced.
//
// This is the one place that goes beyond LibTorch's stable ABI. Its dispatcher cannot reach a
// replaced kernel, and reduces every exception to a status, so a program would lose its errors and
// `torch.OutOfMemoryError`. Instead we call the functions at::cpu::*, at::cuda::* and at::meta::*,
// which torch exports. Each is looked up as the program runs, under a name that spells out its
// parameters. So if a release changes one, it is not found, and we leave that op alone.
#pragma once

#include <string_view>

#include "torch/aten/ops.h"

namespace tvr::op::aten {

class Theirs {
 public:
  // `device` is "cpu" or "cuda"; or "meta", for a result with torch's strides and no values.
  Theirs(const Op& op, bool backward, std::string_view device);

  explicit operator bool() const { return function_ != nullptr; }

  // Throws what torch does.
  Tensor operator()(const Arguments& arguments) const;

 private:
  const Op& op_;
  const bool backward_;
  void* const function_;
};

}  // namespace tvr::op::aten
