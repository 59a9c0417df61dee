// The CUDA back end. Planning is plain C++, so it is built and tested without a GPU or nvcc.
//
// The requests of one call run one after another, and take turns with its workspace.
#pragma once

#include "core/job.h"
#include "cuda/runtime/runtime.h"

namespace tvr::cuda {

// Bytes that suffice for run(): see workspace_bound().
size_t workspace_for(std::vector<Request> requests);

// `needed` bytes from `allocator`, or else the `given` workspace once it has been checked.
void* obtain_workspace(size_t needed, const tvr_workspace* given, const tvr_allocator* allocator);

// Plans all the work, takes the workspace that it needs from `allocator` or else checks the given
// one, and only then enqueues anything.
void run(std::vector<Request> requests, void* stream, const tvr_workspace* workspace,
         const tvr_allocator* allocator);

}  // namespace tvr::cuda
