// The CUDA back end. Planning is plain C++, so it is built and tested without a GPU or nvcc.
#pragma once

#include "core/job.h"
#include "cuda/common/arena.h"

namespace tvr::cuda {

inline constexpr tvr_workspace_requirements kNoWorkspace{0, kWorkspaceAlignment};

tvr_workspace_requirements workspace_for(const Request& request);

// Checks the workspace, then enqueues the work.
void submit(const Request& request, void* stream, const tvr_workspace& workspace);

}  // namespace tvr::cuda
