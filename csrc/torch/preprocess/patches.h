// A result of one row per patch, image after image.
#pragma once

#include "torch/preprocess/values.h"

namespace tvr::op {

// `jobs` has one for each still or clip, with its axes set.

// Checks the arguments about patches, and returns [rows, row] or [images, pad_to, row].
Dims patches_shape(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs);

void write_patches(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs,
                   const Tensor& out);

}  // namespace tvr::op
