// Facts about strided memory, shared by the C API's checks and by callers that prepare for them.
#pragma once

#include <cstdint>
#include <span>

namespace tvr {

// The most that a tensor may span. Every offset, and a few of them added together, fits an int64_t.
inline constexpr int64_t kMaxBytes = int64_t{1} << 60;

// Whether each dimension steps over all those with smaller strides, so that no two elements share
// memory. Dimensions of extent 1 do not count. The whole span must fit in an int64_t.
inline bool strides_nest(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] <= 1) continue;
    int64_t inner = 0;
    for (size_t e = 0; e < shape.size(); ++e) {
      if (e != d && strides[e] <= strides[d]) inner += (shape[e] - 1) * strides[e];
    }
    if (strides[d] <= inner) return false;
  }
  return true;
}

}  // namespace tvr
