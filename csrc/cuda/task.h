// What the planner hands to the kernels. They see nothing else of it, so changing a plan
// recompiles none of them.
#pragma once

#include <type_traits>
#include <utility>

#include "core/job.h"
#include "cuda/common/divisor.h"

namespace tvr::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;

// The widest load, store or background copy, and a line of the caches, in bytes.
inline constexpr int kChunk = 16, kCacheLine = 128;

// Dynamic shared memory per block. With the little static memory, it fits the 64 KB of sm_75.
inline constexpr int32_t kMaxSharedBytes = 63 * 1024;

// A job with its plan. Each family has a task type of its own that starts with the Job. To the
// planner and the upload they are all this many bytes.
class Task {
 public:
  template <class Own>
  TVR_HD const Own& as() const {
    static_assert(sizeof(Own) <= sizeof bytes_ && std::is_trivially_copyable_v<Own>);
    return *reinterpret_cast<const Own*>(bytes_);
  }

  template <class Own>
  Own& as() {
    return const_cast<Own&>(std::as_const(*this).as<Own>());
  }

 private:
  alignas(16) unsigned char bytes_[608];
};

struct Grid {
  int64_t blocks;  // or parts of the work, if its launch has blocks that stay and take many
  int32_t shared_bytes;
  int32_t flavour = 0;  // one family's tasks share a launch if these are equal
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

}  // namespace tvr::cuda
