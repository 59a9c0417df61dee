// Which family of kernels takes a job.
#pragma once

#include "cuda/families/family.h"

namespace tvr::cuda {

Call call_for(const Request& request, Gpu gpu);

// The quickest family for the job, of those whose plans have not `refused` it.
const Family& choose(const Job& job, const Call& call, std::span<const Family* const> refused = {});

// Whether whichever family is chosen needs no tables. It does not look at the GPU or the strides.
bool goes_without_tables(const Job& job, const Call& call);

}  // namespace tvr::cuda
