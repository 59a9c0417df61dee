// The layout of the workspace.
#pragma once

#include <cstdint>

#include "core/error.h"
#include "core/portability.h"

namespace tvr::cuda {

inline constexpr size_t kWorkspaceAlignment = 16;

// Hands out workspace, or only counts it when there is none.
class Arena {
 public:
  explicit Arena(void* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

  template <class T>
  T* take(int64_t count, int64_t bytes_each = sizeof(T)) {
    const uintptr_t address = base_ + size_;
    int64_t bytes = 0;
    require(
        !__builtin_mul_overflow(count, bytes_each, &bytes) && bytes < (int64_t{1} << 60) - size_,
        "the workspace size overflows");
    size_ += round_up(bytes, kWorkspaceAlignment);
    return reinterpret_cast<T*>(address);
  }

  size_t size() const { return size_; }

 private:
  const uintptr_t base_;
  int64_t size_ = 0;
};

}  // namespace tvr::cuda
