// Checks what a tvr_request says of how values are stored, or throws an Error that names the
// argument at fault.
#pragma once

#include "api/tensor.h"

namespace tvr {

// A request with no jobs, for the dtypes and channels of the first job's `in` and `out`.
Request checked_format(const tvr_request& given, const Tensor& in, const Tensor& out);

// The height and width of the result of a job whose `out` is its first patch.
struct Extents {
  int32_t height, width;
};
Extents patched_extents(const Patches& patches, const tvr_job& job, const Tensor& out, Name name);

}  // namespace tvr
