#include "core/validate.h"

#include <cmath>

#include "core/error.h"
#include "core/strides.h"

namespace tvr {
namespace {

bool fits(std::initializer_list<int64_t> factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) return false;
  }
  return product <= kMaxBytes;
}

void check_memory(const tvr_tensor& tensor, size_t rank, Name name) {
  const int size = element_size(tensor.dtype);
  const auto address = reinterpret_cast<uintptr_t>(tensor.data);
  require(address != 0, name, ": data is null");
  require((address & (size - 1)) == 0, name, ": data is not aligned to its ", size,
          "-byte elements");
  int64_t bytes = size;
  for (size_t d = 0; d < rank; ++d) {
    const int64_t stride = tensor.strides[d];
    require(stride > 0, name, ": strides[", d, "] must be positive, got ", stride);
    require((stride & (size - 1)) == 0, name, ": strides[", d, "] is ", stride,
            " bytes, which is not a multiple of the element size ", size);
    require(fits({tensor.shape[d] - 1, stride}), name, ": the size in bytes overflows");
    bytes += (tensor.shape[d] - 1) * stride;
  }
  require(bytes <= kMaxBytes && address <= UINTPTR_MAX - bytes, name,
          ": the size in bytes overflows");
  require(strides_nest({tensor.shape, rank}, {tensor.strides, rank}), name,
          ": the strides make elements overlap");
}

Device check_device(tvr_device_type type, int32_t index, Name name) {
  if (type == TVR_DEVICE_CPU) return {type, 0};
  require(type == TVR_DEVICE_CUDA, name, ": unknown device_type ", type);
  require(index >= 0, name, ": device_index must not be negative, got ", index);
  return {type, index};
}

void check_dtype(tvr_dtype dtype, Name name) {
  require(dtype >= 0 && dtype < kDtypeCount, name, ": unknown dtype ", dtype);
}

void check_options(const tvr_options& options) {
  require(options.interpolation >= TVR_NEAREST && options.interpolation <= TVR_LANCZOS,
          "unknown interpolation ", options.interpolation);
  require(options.interpolation != TVR_LANCZOS || options.antialias,
          "Lanczos interpolation requires antialias");
  require(options.coordinates >= 0 && options.coordinates <= TVR_TF_HALF_PIXEL_FOR_NN,
          "unknown coordinates ", options.coordinates);
  require(options.rounding >= 0 && options.rounding <= TVR_ROUND_PREFER_CEIL, "unknown rounding ",
          options.rounding);
  if (options.interpolation >= TVR_LINEAR) {
    require(
        options.coordinates == TVR_DEFAULT_COORDINATES || options.coordinates == TVR_ALIGN_CORNERS,
        "coordinates: the filters take only the default and align_corners");
    require(options.rounding == TVR_FLOOR, "rounding applies to the nearest modes only");
  }
  require((options.mean == nullptr) == (options.std == nullptr),
          "mean and std must be given together");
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

Tensor check_tensor(const tvr_tensor& tensor, Name name) {
  require(tensor.layout >= TVR_HWC && tensor.layout <= TVR_NCHW, name, ": unknown layout ",
          tensor.layout);
  check_dtype(tensor.dtype, name);
  const int batched = tensor.layout == TVR_NHWC || tensor.layout == TVR_NCHW;
  const bool planar = tensor.layout == TVR_CHW || tensor.layout == TVR_NCHW;
  const int c = batched + (planar ? 0 : 2), y = batched + planar, x = y + 1;

  Tensor checked{};
  checked.device = check_device(tensor.device_type, tensor.device_index, name);
  checked.dtype = tensor.dtype;
  checked.images = batched ? check_extent(tensor.shape[0], "the image count", name) : 1;
  checked.channels = check_extent(tensor.shape[c], "the channel count", name);
  checked.height = check_extent(tensor.shape[y], "the height", name);
  checked.width = check_extent(tensor.shape[x], "the width", name);
  check_memory(tensor, 3 + batched, name);

  // A dimension of extent 1 is never stepped along. It gets the stride that a dense image would
  // have, so that planners need no special case for it.
  const int shift = __builtin_ctz(element_size(tensor.dtype));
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

RequestBuilder::RequestBuilder(const tvr_options& options, int64_t count, Conversion conversion)
    : options_(options), indexed_(count > 1), conversion_(conversion) {
  check_options(options);
  require(count >= 0, "the image count must not be negative, got ", count);
  request_.jobs.reserve(count < 1024 ? count : 1024);
}

Name RequestBuilder::name(const char* text) const {
  return {text, indexed_ ? static_cast<int64_t>(request_.jobs.size()) : -1};
}

void RequestBuilder::set_format(const Tensor& in, const Tensor& out) {
  const Store store{in.dtype, out.dtype, range_scale(in.dtype, out.dtype), options_.mean,
                    options_.std};
  if (in.dtype != out.dtype) {
    require(out.dtype != TVR_BOOL && (in.dtype != TVR_BOOL || is_floating(out.dtype)),
            "dtype: there is no conversion from ", dtype_name(in.dtype), " to ",
            dtype_name(out.dtype));
    require(conversion_ == Conversion::kAllowed, name("out"), ": dtype is ", dtype_name(out.dtype),
            " but the input's is ", dtype_name(in.dtype));
  }
  if (store.mean != nullptr) {
    require(is_floating(out.dtype), "mean and std need a floating output dtype, not ",
            dtype_name(out.dtype));
    for (int32_t c = 0; c < in.channels; ++c) {
      require(std::isfinite(static_cast<float>(store.mean[c])), "mean[", c,
              "] must be finite in float32, got ", store.mean[c]);
      require(std::isnormal(static_cast<float>(store.std[c])), "std[", c,
              "] must be finite and not zero in float32, got ", store.std[c]);
    }
  }
  require(!options_.transpose || (is_floating(in.dtype) && !store.converts()),
          "transpose needs one floating dtype for in and out, and no mean or std");
  request_.device = in.device;
  request_.store = store;
}

Axis RequestBuilder::checked_axis(int32_t in_size, int32_t out_size, const tvr_axis& steps,
                                  Name name) const {
  require(steps.box_size >= 0, name, ": box_size must not be negative, got ", steps.box_size);
  require(steps.resized >= 0, name, ": resized must not be negative, got ", steps.resized);
  require(!options_.transpose ||
              !(steps.box_start || steps.box_size || steps.resized || steps.offset || steps.flip),
          name, ": transpose allows no crop or flip");
  require(steps.scale == 0 || (steps.scale >= 0x1p-32 && steps.scale <= 0x1p32), name,
          ": scale must be 0 or in [2^-32, 2^32], got ", steps.scale);
  const Axis axis = make_axis(in_size, out_size, steps, options_);
  require(steps.scale == 0 || axis.filter == Filter::kCopy ||
              (axis.resized - 0.5) * steps.scale <= axis.box_size,
          name, ": with scale ", steps.scale, " the last of ", axis.resized,
          " outputs lies beyond the ", axis.box_size, " source pixels");
  return axis;
}

void RequestBuilder::add(const tvr_tensor& in_tensor, const tvr_tensor& out_tensor,
                         const tvr_axis& y, const tvr_axis& x) {
  const Name in_name = name("in"), out_name = name("out");
  const Tensor in = check_tensor(in_tensor, in_name), out = check_tensor(out_tensor, out_name);
  require(in.device == out.device, out_name, ": the device differs from the input's");
  require(in_tensor.layout == out_tensor.layout, out_name, ": the layout differs from the input's");
  require(in.images == out.images, out_name, ": holds ", out.images, " images but the input holds ",
          in.images);
  require(in.channels == out.channels, out_name, ": has ", out.channels,
          " channels but the input has ", in.channels);
  if (request_.jobs.empty()) {
    set_format(in, out);
  } else {
    const Store& store = request_.store;
    require(in.device == request_.device, in_name, ": the device differs from image 0's");
    require(in.dtype == store.from, in_name, ": dtype is ", dtype_name(in.dtype),
            " but image 0's is ", dtype_name(store.from));
    require(out.dtype == store.to, out_name, ": dtype is ", dtype_name(out.dtype),
            " but image 0's is ", dtype_name(store.to));
    require(in.channels == request_.jobs[0].channels, in_name, ": has ", in.channels,
            " channels but image 0 has ", request_.jobs[0].channels);
  }
  request_.jobs.push_back({in.view, out.view, in.images, in.channels,
                           checked_axis(in.height, out.height, y, name("y")),
                           checked_axis(in.width, out.width, x, name("x"))});
}

void RequestBuilder::add_sizes(int32_t images, int32_t channels, int32_t src_height,
                               int32_t src_width, int32_t dst_height, int32_t dst_width) {
  const auto check = [&](int32_t height, int32_t width, Name side) {
    check_extent(height, "the height", side);
    check_extent(width, "the width", side);
    check_extent(channels, "the channel count", side);
    require(fits({images, channels, height, width}), side, ": the size in bytes overflows");
  };
  check(src_height, src_width, name("source"));
  check(dst_height, dst_width, name("destination"));
  request_.jobs.push_back({View{}, View{}, images, channels,
                           make_axis(src_height, dst_height, {}, options_),
                           make_axis(src_width, dst_width, {}, options_)});
}

}  // namespace tvr
