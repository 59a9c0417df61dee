// The CUDA back end. Planning is plain C++, so it is built and tested without a GPU or nvcc.
#pragma once

#include "core/job.h"
#include "cuda/common/arena.h"

namespace tvr::cuda {

inline constexpr tvr_workspace_requirements kNoWorkspace{0, kWorkspaceAlignment};

// The requests of one call run one after another, and take turns with its workspace.
tvr_workspace_requirements workspace_for(std::span<const Request> requests);

// Checks the workspace, then enqueues the work.
void submit(std::span<const Request> requests, void* stream, const tvr_workspace& workspace);

}  // namespace tvr::cuda
