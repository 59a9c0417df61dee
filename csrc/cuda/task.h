// A job with its plan, as a kernel receives it.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "core/job.h"

namespace tvr::cuda {

// Each family has a task type of its own that starts with the Job. To the planner and the upload
// they are all this many bytes.
class Task {
 public:
  template <class Own>
  Own& set(const Own& own) {
    static_assert(sizeof own <= sizeof bytes_ && std::is_trivially_copyable_v<Own>);
    return *new (bytes_) Own(own);
  }

  template <class Own>
  TVR_HD const Own& as() const {
    return *reinterpret_cast<const Own*>(bytes_);
  }

 private:
  alignas(16) unsigned char bytes_[608];
};

}  // namespace tvr::cuda
