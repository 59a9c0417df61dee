// Chooses a family for each job, lays out the workspace, and groups the jobs into launches.
#pragma once

#include <cstddef>
#include <vector>

#include "cuda/families/family.h"

namespace tvr::cuda {

// Tasks [begin, end) run in one launch.
struct Launch {
  const Family* family;
  int32_t begin, end;
  Grid grid;
};

struct Plan {
  std::vector<Task> tasks;
  std::vector<uint32_t> first_blocks;  // where each task starts in its launch
  std::vector<Launch> launches;
  size_t workspace_size;

  // One task that needs nothing else travels as a kernel argument, and these stay null. Otherwise
  // they are copied to these places, which lie in this order at the start of the workspace.
  Task* device_tasks;
  uint32_t* device_first_blocks;
  double* device_mean;
  double* device_std;
  char* device_lookup;
  char* device_constant;
  size_t upload_size;
};

// Enough workspace whatever the GPU and the kernels; for floating filters also whatever the dtype
// and the strides.
size_t workspace_bound(const Request& request);

Plan make_plan(const Request& request, void* workspace, Gpu gpu);

}  // namespace tvr::cuda
