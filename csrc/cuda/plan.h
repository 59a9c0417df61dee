// A request as plain data: a task for each job, grouped into launches.
#pragma once

#include <vector>

#include "cuda/families/family.h"

namespace tvr::cuda {

// Tasks [begin, end) run in one launch.
struct Launch {
  const Family* family;
  int32_t begin, end;
  Grid grid;
};

// What is copied to the start of the workspace, in this order. All are null if there is one task
// that needs nothing else, since that travels as a kernel argument.
struct Uploads {
  Task* tasks;
  uint32_t* first_blocks;
  double *mean, *std;
  char *lookup, *constant;
};

struct Plan {
  std::vector<Task> tasks;
  std::vector<uint32_t> first_blocks;  // where each task starts in its launch
  std::vector<Launch> launches;
  Uploads uploads;
};

// The plan holds no address in the workspace yet.
Plan make_plan(const Request& request, Gpu gpu);

// Gives it those addresses, and returns the bytes that it takes. With a null workspace it counts.
size_t place(Plan& plan, const Request& request, void* workspace);

// No less than place() gives, whatever the GPU and the tensors' addresses; and but for a match,
// whatever the dtype and the strides.
size_t workspace_bound(const Request& request);

}  // namespace tvr::cuda
