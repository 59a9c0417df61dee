// The resize entry points. Each states its arguments as a Request and hands that to a back end.
#include "api/context.h"
#include "core/validate.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

using namespace tvr;
using namespace tvr::api;

namespace {

tvr_options plain(tvr_interpolation interpolation, bool antialias) {
  tvr_options options{};
  options.interpolation = interpolation;
  options.antialias = antialias;
  return options;
}

RequestBuilder build(const tvr_item* items, int32_t count, const tvr_options* options) {
  RequestBuilder builder(deref(options, "options"), count, Conversion::kAllowed);
  require(items != nullptr || count == 0, "items is null");
  for (int32_t i = 0; i < count; ++i)
    builder.add(items[i].in, items[i].out, items[i].y, items[i].x);
  return builder;
}

tvr_workspace_requirements workspace_for(const Request& request) {
  return request.device.type == TVR_DEVICE_CUDA ? cuda::workspace_for(request) : cuda::kNoWorkspace;
}

void submit(const tvr_context& context, void* stream, const tvr_workspace* workspace,
            const Request& request) {
  if (request.jobs.empty()) return;
  check_stream(request.device, stream);
  if (request.device.type == TVR_DEVICE_CUDA) {
    cuda::submit(request, stream, workspace != nullptr ? *workspace : tvr_workspace{});
  } else {
    cpu::run(request, context.threads);
  }
}

}  // namespace

tvr_status tvr_resize_workspace(tvr_handle handle, int32_t batch_size, int32_t src_height,
                                int32_t src_width, int32_t dst_height, int32_t dst_width,
                                int32_t channels, tvr_interpolation interpolation, bool antialias,
                                tvr_workspace_requirements* requirements) {
  return guarded([&] {
    deref(handle, "handle");
    auto& result = deref(requirements, "requirements");
    require(batch_size >= 0, "batch_size must not be negative, got ", batch_size);
    RequestBuilder builder(plain(interpolation, antialias), 1, Conversion::kRefused);
    builder.add_sizes(batch_size, channels, src_height, src_width, dst_height, dst_width);
    result = batch_size > 0 ? cuda::workspace_for(builder.request()) : cuda::kNoWorkspace;
  });
}

tvr_status tvr_resize(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                      const tvr_tensor* in, const tvr_tensor* out, tvr_interpolation interpolation,
                      bool antialias) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    RequestBuilder builder(plain(interpolation, antialias), 1, Conversion::kRefused);
    builder.add(deref(in, "in"), deref(out, "out"));
    submit(context, stream, workspace, builder.request());
  });
}

tvr_status tvr_resize_batch_workspace(tvr_handle handle, int32_t batch_size,
                                      const int32_t* src_heights, const int32_t* src_widths,
                                      const int32_t* dst_heights, const int32_t* dst_widths,
                                      int32_t channels, tvr_interpolation interpolation,
                                      bool antialias, tvr_workspace_requirements* requirements) {
  return guarded([&] {
    deref(handle, "handle");
    auto& result = deref(requirements, "requirements");
    require(src_heights && src_widths && dst_heights && dst_widths,
            "src_heights, src_widths, dst_heights and dst_widths must not be null");
    check_extent(channels, "the channel count", {"channels"});
    RequestBuilder builder(plain(interpolation, antialias), batch_size, Conversion::kRefused);
    for (int32_t i = 0; i < batch_size; ++i) {
      builder.add_sizes(1, channels, src_heights[i], src_widths[i], dst_heights[i], dst_widths[i]);
    }
    result = cuda::workspace_for(builder.request());
  });
}

tvr_status tvr_resize_batch(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                            const tvr_batch* in, const tvr_batch* out,
                            tvr_interpolation interpolation, bool antialias) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    const int32_t count = deref(in, "in").count;
    require(deref(out, "out").count == count, "out holds ", out ? out->count : 0,
            " images but in holds ", count);
    RequestBuilder builder(plain(interpolation, antialias), count, Conversion::kRefused);
    require(count == 0 || (in->images && out->images), "in and out: images is null");
    for (int32_t i = 0; i < count; ++i) builder.add(in->images[i], out->images[i]);
    submit(context, stream, workspace, builder.request());
  });
}

tvr_status tvr_resample_workspace(tvr_handle handle, const tvr_item* items, int32_t count,
                                  const tvr_options* options,
                                  tvr_workspace_requirements* requirements) {
  return guarded([&] {
    deref(handle, "handle");
    auto& result = deref(requirements, "requirements");
    result = workspace_for(build(items, count, options).request());
  });
}

tvr_status tvr_resample(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                        const tvr_item* items, int32_t count, const tvr_options* options) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    submit(context, stream, workspace, build(items, count, options).request());
  });
}

tvr_status tvr_resample_allocating(tvr_handle handle, void* stream, const tvr_allocator* allocator,
                                   const tvr_item* items, int32_t count,
                                   const tvr_options* options) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    require(deref(allocator, "allocator").allocate != nullptr, "allocator: allocate is null");
    const RequestBuilder builder = build(items, count, options);
    tvr_workspace workspace{nullptr, workspace_for(builder.request()).size};
    if (workspace.size > 0) {
      workspace.data = allocator->allocate(allocator->pool, workspace.size);
      if (workspace.data == nullptr) {
        fail(TVR_ERROR_OUT_OF_MEMORY, "CUDA out of memory: could not allocate a workspace of ",
             workspace.size, " bytes");
      }
    }
    submit(context, stream, &workspace, builder.request());
  });
}
