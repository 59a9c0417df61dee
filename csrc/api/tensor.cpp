#include "api/tensor.h"

#include "core/error.h"
#include "core/strides.h"

namespace tvr {
namespace {

bool is_batched(const tvr_tensor& tensor) {
  return tensor.layout == TVR_NHWC || tensor.layout == TVR_NCHW;
}

// Checks the `planes` of a volume, or with one plane the tensor alone.
void check_memory(const tvr_tensor& tensor, int64_t planes, int64_t plane_stride, Name name,
                  Pixels pixels) {
  const int size = element_size(tensor.dtype);
  const auto address = pixels == Pixels::kIgnored ? 0 : reinterpret_cast<uintptr_t>(tensor.data);
  require(address != 0 || pixels == Pixels::kIgnored, name, ": data is null");
  require((address & (size - 1)) == 0, name, ": data is not aligned to its ", size,
          "-byte elements");
  const bool batched = is_batched(tensor);
  const int64_t shape[] = {tensor.shape[0], tensor.shape[1], tensor.shape[2],
                           batched ? tensor.shape[3] : 1, planes};
  const int64_t strides[] = {tensor.strides[0], tensor.strides[1], tensor.strides[2],
                             batched ? tensor.strides[3] : size, plane_stride};
  int64_t bytes = size;
  for (size_t d = 0; d < std::size(shape); ++d) {
    const int64_t stride = strides[d];
    require(stride > 0, name, ": strides[", d, "] must be positive, got ", stride);
    require((stride & (size - 1)) == 0, name, ": strides[", d, "] is ", stride,
            " bytes, which is not a multiple of the element size ", size);
    check_bytes({shape[d] - 1, stride}, name);
    bytes += (shape[d] - 1) * stride;
  }
  require(bytes <= kMaxBytes && address <= UINTPTR_MAX - bytes, name,
          ": the size in bytes overflows");
  require(strides_nest(shape, strides), name, ": the strides make elements overlap");
}

Device check_device(tvr_device_type type, int32_t index, Name name) {
  if (type == TVR_DEVICE_CPU) return {type, 0};
  require(type == TVR_DEVICE_CUDA, name, ": unknown device_type ", type);
  require(index >= 0, name, ": device_index must not be negative, got ", index);
  return {type, index};
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Name& name) {
  if (name.image >= 0) stream << "image " << name.image << ": ";
  return stream << name.text;
}

int32_t check_extent(int64_t extent, const char* what, Name name) {
  require(extent >= 1 && extent <= INT32_MAX, name, ": ", what, " must be in [1, 2^31), got ",
          extent);
  return static_cast<int32_t>(extent);
}

void check_bytes(std::initializer_list<int64_t> factors, Name name) {
  int64_t product = 1;
  bool overflows = false;
  for (const int64_t factor : factors)
    overflows |= __builtin_mul_overflow(product, factor, &product);
  require(!overflows && product <= kMaxBytes, name, ": the size in bytes overflows");
}

Tensor check_tensor(const tvr_tensor& tensor, Name name, Pixels pixels) {
  require(tensor.layout >= TVR_HWC && tensor.layout <= TVR_NCHW, name, ": unknown layout ",
          tensor.layout);
  require(tensor.dtype >= 0 && tensor.dtype < kDtypeCount, name, ": unknown dtype ", tensor.dtype);
  const int batched = is_batched(tensor), size = element_size(tensor.dtype);
  const bool planar = tensor.layout == TVR_CHW || tensor.layout == TVR_NCHW;
  const int c = batched + (planar ? 0 : 2), y = batched + planar, x = y + 1;

  Tensor checked{};
  checked.device = check_device(tensor.device_type, tensor.device_index, name);
  checked.dtype = tensor.dtype;
  checked.images = batched ? check_extent(tensor.shape[0], "the image count", name) : 1;
  checked.channels = check_extent(tensor.shape[c], "the channel count", name);
  checked.height = check_extent(tensor.shape[y], "the height", name);
  checked.width = check_extent(tensor.shape[x], "the width", name);
  check_memory(tensor, 1, size, name, pixels);

  // A dimension of extent 1 is never stepped along. It gets the stride that a dense image would
  // have, so that planners need no special case for it.
  const int shift = __builtin_ctz(size);
  const auto stride = [&](int d, int32_t extent, int64_t otherwise) {
    return extent > 1 ? tensor.strides[d] >> shift : otherwise;
  };
  View& view = checked.view;
  view.data = tensor.data;
  view.c = stride(c, checked.channels, 1);
  view.x = stride(x, checked.width, view.c == 1 ? checked.channels : 1);
  view.y = stride(y, checked.height, view.x * checked.width);
  view.n = stride(0, checked.images, view.y * checked.height);
  return checked;
}

int64_t check_planes(const tvr_tensor& tensor, int64_t planes, int64_t stride, Name name,
                     Pixels pixels) {
  check_extent(planes, "the depth", name);
  const int size = element_size(tensor.dtype);
  require(stride > 0 && stride % size == 0, name,
          ": the stride between planes must be a positive multiple of the element size ", size,
          ", got ", stride);
  check_memory(tensor, planes, stride, name, pixels);
  return planes > 1 ? stride / size : 0;
}

}  // namespace tvr
