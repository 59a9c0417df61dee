// Turns the C API's description of a resize into requests for a back end, or throws an Error that
// names the argument at fault.
#pragma once

#include "api/submission.h"
#include "api/tensor.h"

namespace tvr {

// What an entry point accepts.
struct Rules {
  bool converts = true;  // `in` and `out` may differ in dtype
  Pixels pixels = Pixels::kRequired;
};

// The request as this library knows it, from a caller that was built with any release's header.
tvr_request read_request(const tvr_request* callers);

Submission build_submission(const tvr_request& request, Rules rules = {});

// For the queries that know only sizes: jobs on a GPU, without pixels or dtype.
struct Sizes {
  int32_t images, channels, src_height, src_width, dst_height, dst_width;
};
Submission build_submission(std::span<const Sizes> jobs, const tvr_options& options);

// ---- The parts of that which format.cpp does ----

// A request with no jobs, for the dtypes and channels of the first job's `in` and `out`.
Request checked_format(const tvr_request& given, const Tensor& in, const Tensor& out);

// The height and width of the result of a job whose `out` is its first patch.
Sides patched_sides(const Patches& patches, const tvr_job& job, const Tensor& out, Name name);

}  // namespace tvr
