// Memory that a thread reuses from one part to the next.
#pragma once

#include <cstdint>
#include <memory>

#include "core/portability.h"

namespace tvr::cpu {

inline constexpr int kCacheLine = 64;

template <class T>
class Scratch {
 public:
  // Room for `count` elements, from the start of a cache line. What was there may be lost.
  T* reserve(size_t count) {
    if (count > capacity_) {
      memory_.reset(new T[count + kCacheLine / sizeof(T)]);
      capacity_ = count;
    }
    return data();
  }

  T* data() const {
    return reinterpret_cast<T*>(round_up(reinterpret_cast<uintptr_t>(memory_.get()), kCacheLine));
  }

 private:
  std::unique_ptr<T[]> memory_;
  size_t capacity_ = 0;
};

}  // namespace tvr::cpu
