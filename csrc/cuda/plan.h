// Chooses a kernel for each job, lays out the workspace, and groups the jobs into launches.
#pragma once

#include <cstddef>
#include <vector>

#include "cuda/runtime.h"
#include "cuda/task.h"

namespace tvr::cuda {

enum class Kernel : uint8_t {
  kGather,   // moves bits
  kMarch,    // narrow filters: along the rows, then down the columns in registers
  kFunnel,   // wide filters: down the columns in registers, then along the rows in shared memory
  kDirect,   // a thread per output: small jobs, sparse windows and odd strides
  kGeneral,  // the same in float64, for any dtype
  kTeam,     // a block per output in float64: few outputs with huge windows
};

// As probe.h knows them.
inline constexpr const char* kKernelNames[] = {"cuda.gather", "cuda.march",   "cuda.funnel",
                                               "cuda.direct", "cuda.general", "cuda.team"};

// Tasks [begin, end) run in one launch.
struct Launch {
  Kernel kernel;
  int32_t begin, end;
  uint32_t blocks;
  int32_t shared_bytes;
};

struct Plan {
  std::vector<Task> tasks;
  std::vector<uint32_t> first_blocks;  // where each task starts in its launch
  std::vector<Launch> launches;
  size_t workspace_size;

  // One task that does not convert travels as a kernel argument, and these stay null. Otherwise
  // they are copied to these places, which lie in this order at the start of the workspace.
  Task* device_tasks;
  uint32_t* device_first_blocks;
  double* device_mean;
  double* device_std;
  size_t upload_size;
};

// Enough workspace for these sizes, whatever the dtype, the strides and the kernels.
size_t workspace_bound(const Request& request);

Plan make_plan(const Request& request, void* workspace, Gpu gpu);

}  // namespace tvr::cuda
