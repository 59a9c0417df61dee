// What the planner asks of a family of kernels.
#pragma once

#include <optional>

#include "cuda/common/arena.h"
#include "cuda/common/grid.h"
#include "cuda/runtime/runtime.h"
#include "cuda/task.h"

namespace tvr::cuda {

// What is being planned, and for which GPU.
struct Call {
  const Request& request;
  Gpu gpu;
  bool may_be_small;  // it has one job, and no test wants little work treated as much
  double products;    // the multiply-adds of all its jobs; for such a test, infinity
};

// Tasks to launch together. `device` is null if the one task is to travel as a kernel argument.
struct Work {
  const Task* host;
  const Task* device;
  const uint32_t* first_blocks;  // on the device
  int32_t count;
  Store store;  // with its tables on the device
  void* stream;
};

struct Family {
  const char* name;  // as core/probe.h knows it

  // Whether it would give the promised result. A test may then force it.
  bool (*can)(const Job&, const Call&);
  // Whether it should, in preference to the families after it in the list.
  bool (*should)(const Job&, const Call&);

  // Fills in the task and takes room for its tables; or, if the job's strides or windows do not
  // suit, does neither and returns nothing. The job's `taps` are no more than its source has.
  std::optional<Grid> (*plan)(const Job&, const Call&, GpuShare, Task&, Arena&);
  // Takes no less room than that would. For a floating filter it may look only at sizes.
  void (*reserve)(const Job&, const Call&, Arena&);

  // These only enqueue. Neighbours in the list with the same `write_tables` share a call of it.
  void (*write_tables)(const Work&);
  void (*launch)(const Work&, const Grid&);

  bool takes_volumes = false;  // if not, it is asked nothing about them
};

inline bool always(const Job&, const Call&) { return true; }

// For the two launchers, which a build without nvcc lacks.
#ifdef TVR_CUDA_ARCHITECTURES
#define TVR_LAUNCHER(function) function
#else
#define TVR_LAUNCHER(function) nullptr
#endif

}  // namespace tvr::cuda
