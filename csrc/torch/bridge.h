// Between torch and the C API: tensors, memory, streams, threads and errors.
// Only LibTorch's stable ABI is used, so one binary serves every supported torch.
#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>

#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "tvresize.h"

namespace tvr::op {

using Tensor = torch::stable::Tensor;
using Dims = std::vector<int64_t>;
using DimsView = std::span<const int64_t>;

// Arrives in Python as a ValueError.
template <class... Parts>
[[gnu::always_inline]] inline void expect(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    throw std::invalid_argument(concat(parts...));
  }
}

// Throws the C API's message unless `status` is success.
void check(tvr_status status);

// The process-wide handle, which borrows torch's threads.
tvr_handle handle();

// Where a tensor lives, and what it holds, in the C API's terms.
struct Place {
  tvr_device_type type;
  int32_t index;
  bool operator==(const Place&) const = default;
};
Place place_of(const Tensor& tensor);
tvr_dtype dtype_of(const Tensor& tensor, const char* name);
tvr_dtype dtype_of(torch::headeronly::ScalarType type, const char* name);

inline DimsView sizes_of(const Tensor& tensor) {
  const auto sizes = tensor.sizes();
  return {sizes.data(), sizes.size()};
}
inline DimsView strides_of(const Tensor& tensor) {
  const auto strides = tensor.strides();
  return {strides.data(), strides.size()};
}

// Torch's current stream on that device; null for the CPU.
void* current_stream(Place place);

// Memory from torch's allocator.
Tensor allocate(DimsView sizes, DimsView strides, tvr_dtype dtype, Place place);

// Throws if a dense tensor of these sizes is past the C API's limit. The ops ask before they
// allocate anything.
void check_bytes(DimsView sizes, tvr_dtype dtype, const char* name);

// Dense strides; if `interleaved`, the third dimension from the end is the innermost in memory.
Dims dense_strides(DimsView sizes, bool interleaved = false);

// Whether the C API accepts its strides.
bool is_addressable(const Tensor& tensor);

// `tensor` itself if so, or else a dense copy.
Tensor addressable(const Tensor& tensor);
Tensor dense_copy(const Tensor& tensor);

// Submits on the current stream, with workspace from torch's allocator.
void resample(std::span<const tvr_item> items, const tvr_options& options);

// A `str` argument. Torch's own conversion leaks on every call with the headers of 2.11 to 2.13.
struct Text {
  std::string value;
};

}  // namespace tvr::op

template <>
struct torch::stable::detail::ToImpl<tvr::op::Text> {
  static tvr::op::Text call(StableIValue value, uint64_t, bool) {
    const auto string = to<StringHandle>(value);
    const char* data = "";
    size_t length = 0;
    torch_string_c_str(string, &data);
    torch_string_length(string, &length);
    tvr::op::Text text{std::string(data, length)};
    torch_delete_string(string);
    return text;
  }
};
