// Checks what a tvr_request says of how values are stored.
#include <cmath>

#include "api/request.h"
#include "core/error.h"
#include "core/strides.h"

namespace tvr {
namespace {

void check_statistics(const Store& store, int32_t channels) {
  require(is_floating(store.to), "mean and std need a floating output dtype, not ",
          dtype_name(store.to));
  for (int32_t c = 0; c < channels; ++c) {
    require(std::isfinite(static_cast<float>(store.mean[c])), "mean[", c,
            "] must be finite in float32, got ", store.mean[c]);
    require(std::isnormal(static_cast<float>(store.std[c])), "std[", c,
            "] must be finite and not zero in float32, got ", store.std[c]);
  }
}

void set_lookup(Request& request, const tvr_tensor& descriptor, int32_t channels) {
  Store& store = request.store;
  const Tensor table = check_tensor(descriptor, {"lookup"});
  require(store.from == TVR_UINT8, "lookup needs uint8 input, not ", dtype_name(store.from));
  require(store.mean == nullptr, "lookup excludes mean and std");
  require(table.dtype == store.to, "lookup: dtype is ", dtype_name(table.dtype),
          " but the output's is ", dtype_name(store.to));
  require(table.images == 1 && table.channels == 1 && table.width == 256 && table.view.x == 1 &&
              table.view.y == 256,
          "lookup: must be one dense plane with 256 values in a row");
  require(table.height == 1 || table.height == channels, "lookup has ", table.height,
          " rows but the images have ", channels, " channels");
  request.lookup_on_host = table.device.type == TVR_DEVICE_CPU;
  require(request.lookup_on_host || table.device == request.device,
          "lookup: must lie in host memory or on the input's device");
  store.lookup = table.view.data;
  store.lookup_pitch = table.height > 1 ? 256 : 0;
}

void check_fill(const double* fill, tvr_dtype dtype, int32_t channels) {
  for (int32_t c = 0; c < channels; ++c) {
    const double held = visit(dtype, [&]<class T>(T) { return widen<double>(narrow<T>(fill[c])); });
    require(is_floating(dtype) ? std::isinf(held) == std::isinf(fill[c]) : held == fill[c],
            "fill: ", fill[c], " is not a value of the input's dtype, ", dtype_name(dtype));
  }
}

Patches checked_patches(const tvr_patches& given, const Tensor& out) {
  const int64_t size = element_size(out.dtype);
  const auto elements = [&](int64_t stride, int64_t least, const char* name) {
    require(stride >= least && stride <= kMaxBytes && stride % size == 0, "patches: ", name,
            " must be a positive multiple of the element size ", size, ", got ", stride);
    return stride / size;
  };
  return {out.height, check_extent(given.merge, "merge", {"patches"}),
          elements(given.stride, 1, "stride"), elements(given.repeat_stride, 0, "repeat_stride")};
}

}  // namespace

Request checked_format(const tvr_request& given, const Tensor& in, const Tensor& out) {
  const tvr_options& options = given.options;
  const double scale = given.flags & TVR_KEEP_RANGE ? 1 : range_scale(in.dtype, out.dtype);
  Request request{in.device, {in.dtype, out.dtype, scale, options.mean, options.std}, {}};
  Store& store = request.store;
  for (int32_t c = 0; given.channels != nullptr && c < out.channels; ++c) {
    require(given.channels[c] >= 0 && given.channels[c] < in.channels, "channels[", c, "] is ",
            given.channels[c], " but the images have ", in.channels, " channels");
  }
  if (given.lookup != nullptr) {
    set_lookup(request, *given.lookup, out.channels);
  } else if (in.dtype != out.dtype) {
    require(out.dtype != TVR_BOOL && (in.dtype != TVR_BOOL || is_floating(out.dtype)),
            "dtype: there is no conversion from ", dtype_name(in.dtype), " to ",
            dtype_name(out.dtype));
  }
  if (store.mean != nullptr) check_statistics(store, out.channels);
  if (given.fill != nullptr) {
    require(!(given.flags & TVR_ZERO_BORDER), "fill excludes TVR_ZERO_BORDER");
    check_fill(given.fill, in.dtype, out.channels);
  }
  if (given.patches.merge != 0) store.patches = checked_patches(given.patches, out);
  if (options.transpose) {
    require(is_floating(in.dtype) && !store.converts(),
            "transpose needs one floating dtype for in and out, and no mean or std");
    require(!store.patches && !given.channels && !given.fill && !(given.flags & TVR_ZERO_BORDER),
            "transpose allows no patches, channels or border");
  }
  return request;
}

Sides patched_sides(const Patches& patches, const tvr_job& job, const Tensor& out, Name name) {
  require(out.height == patches.side && out.width == patches.side, name,
          ": out must be a patch of ", patches.side, "x", patches.side, ", got ", out.height, "x",
          out.width);
  const int64_t block = int64_t{patches.side} * patches.merge;
  for (const tvr_axis& axis : {job.y, job.x}) {
    require(axis.resized > 0 && axis.resized % block == 0, name,
            ": with these patches resized must be a positive multiple of ", block, ", got ",
            axis.resized);
    require(axis.offset == 0, name, ": patches allow no offset");
  }
  require(job.repeats >= 0 && job.repeats <= INT32_MAX, name,
          ": repeats must be in [0, 2^31), got ", job.repeats);
  require(job.repeats == 0 || patches.repeat_stride > 0, name, ": repeats need a repeat_stride");
  const int64_t size = element_size(out.dtype);
  check_bytes({job.y.resized / patches.side, job.x.resized / patches.side, patches.stride, size},
              name);
  check_bytes({job.repeats, patches.repeat_stride, size}, name);
  return {job.y.resized, job.x.resized};
}

}  // namespace tvr
