#include "core/dtype.h"
#include "torch/preprocess/call.h"

namespace tvr::op {
namespace {

// torch 2.11's AOTInductor hands an op another ScalarType than the one that it was given.
tvr_dtype result_dtype(const Preprocessing& call) {
  for (tvr_dtype dtype = 0; dtype < kDtypeCount; ++dtype) {
    if (call.dtype_name.value == dtype_name(dtype)) return dtype;
  }
  return dtype_of(call.dtype, "dtype");
}

std::vector<double> per_channel(const std::vector<double>& values, size_t channels,
                                const char* name) {
  require(values.size() == 1 || values.size() == channels, name, " has ", values.size(),
          " values but the images have ", channels, " channels");
  return values.size() == 1 ? std::vector<double>(channels, values[0]) : values;
}

// Throws if the C API would refuse `request`, or this conversion, for images like `in`. It asks
// about one pixel on the CPU, so that no result is needed and nothing is planned.
void check_request(tvr_request request, const tvr_tensor& in, tvr_dtype to, int64_t to_channels) {
  const auto one_pixel = [](tvr_dtype dtype, int64_t channels) {
    const int64_t size = element_size(dtype);
    return tvr_tensor{
        nullptr, TVR_DEVICE_CPU, 0, dtype, TVR_NCHW, {1, channels, 1, 1}, {size, size, size, size}};
  };
  const tvr_job job{one_pixel(in.dtype, in.shape[1]), one_pixel(to, to_channels), {}, {}, 0, 0, {}};
  request.jobs = &job;
  request.count = 1;
  tvr_tensor lookup;
  if (request.lookup != nullptr) {
    lookup = *request.lookup;
    lookup.device_type = TVR_DEVICE_CPU;
    request.lookup = &lookup;
  }
  tvr_workspace_requirements unused;
  check(tvr_query(handle(), &request, &unused));
}

}  // namespace

Values::Values(const Preprocessing& call, const tvr_tensor& in)
    : request(parse_request(call.interpolation, call.antialias, call.rule)),
      channels(call.channels.empty() ? in.shape[1] : std::ssize(call.channels)) {
  for (const int64_t channel : call.channels) {
    order_.push_back(static_cast<int32_t>(std::clamp<int64_t>(channel, INT32_MIN, INT32_MAX)));
  }
  if (!order_.empty()) request.channels = order_.data();
  if (call.lookup) set_lookup(*call.lookup);
  dtype = result_dtype(call);
  if (!call.mean.empty() || !call.std.empty()) {
    request.options.mean = (mean_ = per_channel(call.mean, channels, "mean")).data();
    request.options.std = (std_ = per_channel(call.std, channels, "std")).data();
  }
  if (!call.fill.empty()) {
    request.fill = (fill_ = per_channel(call.fill, channels, "fill")).data();
  } else if (!call.canvas.empty()) {
    request.flags |= TVR_ZERO_BORDER;
  }
  if (!call.scale) request.flags |= TVR_KEEP_RANGE;
  check_request(request, in, dtype, channels);
}

void Values::set_lookup(const Tensor& given) {
  entries_ = given.is_contiguous() ? given : dense_copy(given);
  lookup_ = describe_lookup(*entries_);
  request.lookup = &lookup_;
}

}  // namespace tvr::op
