#include "cuda/backend.h"

#include "cuda/runtime.h"

namespace tvr::cuda {

tvr_workspace_requirements workspace_for(const Request&) { return kNoWorkspace; }

void submit(const Request&, void*, const tvr_workspace&) { fail_not_built(); }

}  // namespace tvr::cuda
