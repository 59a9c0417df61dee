// Uploads a batch's sweeps, and enqueues them round by round.
#pragma once

#include "augment/plan.h"

namespace tvr::cuda::augmenter {

void run(const augment::Batch& batch, const tvr_allocator& allocator, void* stream);

}  // namespace tvr::cuda::augmenter
