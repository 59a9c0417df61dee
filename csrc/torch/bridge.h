// Between torch and the C API: tensors, memory, streams and threads.
// Only LibTorch's stable ABI is used, so one binary serves every supported torch.
#pragma once

#include <torch/csrc/stable/tensor.h>

#include <algorithm>
#include <span>
#include <vector>

#include "api/caller.h"
#include "torch/boxing.h"

namespace tvr::op {

using Tensor = torch::stable::Tensor;
using Dims = std::vector<int64_t>;
using DimsView = std::span<const int64_t>;

// The process-wide handle that borrows torch's threads, or the one that stays on the caller's.
tvr_handle handle(bool threads = true);

// Where a tensor lives, and what it holds, in the C API's terms.
struct Place {
  tvr_device_type type;
  int32_t index;
  bool operator==(const Place&) const = default;
};
Place place_of(const Tensor& tensor);
std::optional<tvr_dtype> find_dtype(const Tensor& tensor);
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

// A stride that the C API accepts. Torch allows any, zero too, where the extent is 1.
inline int64_t stride_of(const Tensor& tensor, int64_t dim) {
  return std::max<int64_t>(tensor.stride(dim), 1);
}

// From the first element to the last, and whether two such ranges meet.
std::span<char> bytes_spanned(const Tensor& tensor);
bool ranges_meet(const Tensor& a, const Tensor& b);

// Those of a tensor that must be contiguous, and in this place.
std::span<char> dense_bytes(const Tensor& tensor, Place place, const char* name);

// Torch's current stream on that device; null for the CPU.
void* current_stream(Place place);

// The first `channels` of an RGB image that lies densely in the bytes of `memory`, as [C, H, W].
Tensor image_within(const Tensor& memory, int64_t start, int64_t channels, int64_t height,
                    int64_t width);

// Memory from torch's allocator.
Tensor allocate(DimsView sizes, DimsView strides, tvr_dtype dtype, Place place);

// Throws if a dense tensor of these sizes is past the C API's limit. The ops ask before they
// allocate anything.
void check_bytes(DimsView sizes, tvr_dtype dtype, const char* name);

// Dense strides; if `interleaved`, the dimension before the last `axes` is the innermost in memory.
Dims dense_strides(DimsView sizes, bool interleaved = false, size_t axes = 2);

// Whether the C API accepts its strides.
bool is_addressable(const Tensor& tensor);

// `tensor` itself if so, or else a dense copy.
Tensor addressable(const Tensor& tensor);
Tensor dense_copy(const Tensor& tensor);

// That of one call, from torch's allocator. It may be freed as soon as the work is enqueued,
// because torch hands a freed block out again only in the order of the same stream.
class Workspace {
 public:
  explicit Workspace(Place place) : place_(place) {}
  Workspace(const Workspace&) = delete;

  // Replaces what it holds.
  const Tensor& obtain(int64_t bytes);

  // For the C API, which obtains what it needs and reports a failure in its own words.
  const tvr_allocator allocator{allocate, this};

 private:
  static void* allocate(void* self, size_t bytes);

  Place place_;
  std::optional<Tensor> memory_;
};

// Submits `request` with these jobs on the current stream, with workspace from torch's allocator.
void submit(std::span<const tvr_job> jobs, tvr_request request, bool threads = true);

}  // namespace tvr::op
