// The resize entry points. Each states its arguments as a tvr_request, which goes to a back end.
#include "api/context.h"
#include "api/request.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

using namespace tvr;
using namespace tvr::api;

namespace {

// Runs a workspace query, for the Submission that `build` returns.
template <class Build>
tvr_status query(tvr_handle handle, tvr_workspace_requirements* requirements, Build build) {
  return guarded([&] {
    deref(handle, "handle");
    auto& result = deref(requirements, "requirements");
    Submission submission = build();
    std::vector<Request>& requests = submission.requests;
    const bool on_gpu = !requests.empty() && requests[0].device.type == TVR_DEVICE_CUDA;
    result = {on_gpu ? cuda::workspace_for(std::move(requests)) : 0, cuda::kWorkspaceAlignment};
  });
}

void submit(tvr_handle handle, void* stream, const tvr_request& given, Rules rules = {}) {
  const tvr_context& context = deref(handle, "handle");
  if (given.allocator != nullptr) {
    require(given.allocator->allocate != nullptr, "allocator: allocate is null");
    require(given.workspace == nullptr, "request: workspace and allocator exclude each other");
  }
  Submission submission = build_submission(given, rules);
  std::vector<Request>& requests = submission.requests;
  if (requests.empty()) return;
  check_stream(requests[0].device, stream);
  if (requests[0].device.type != TVR_DEVICE_CUDA) return cpu::run(requests, context.threads);
  cuda::run(std::move(requests), stream, given.workspace, given.allocator);
}

tvr_options plain(tvr_interpolation interpolation, bool antialias) {
  return {interpolation, antialias, false, TVR_DEFAULT_COORDINATES, TVR_FLOOR, nullptr, nullptr};
}

tvr_request request_for(const tvr_item* items, int32_t count, const tvr_options& options,
                        const tvr_workspace* workspace = nullptr) {
  require(items != nullptr || count <= 0, "items is null");
  tvr_request request{};
  request.job_size = sizeof *items;
  request.jobs = reinterpret_cast<const tvr_job*>(items);
  request.count = count;
  request.options = options;
  request.workspace = workspace;
  return request;
}

}  // namespace

tvr_status tvr_query(tvr_handle handle, const tvr_request* request,
                     tvr_workspace_requirements* requirements) {
  return query(handle, requirements, [&] {
    return build_submission(read_request(request), {.pixels = Pixels::kIgnored});
  });
}

tvr_status tvr_submit(tvr_handle handle, void* stream, const tvr_request* request) {
  return guarded([&] { submit(handle, stream, read_request(request)); });
}

tvr_status tvr_resize_workspace(tvr_handle handle, int32_t batch_size, int32_t src_height,
                                int32_t src_width, int32_t dst_height, int32_t dst_width,
                                int32_t channels, tvr_interpolation interpolation, bool antialias,
                                tvr_workspace_requirements* requirements) {
  return query(handle, requirements, [&] {
    require(batch_size >= 0, "batch_size must not be negative, got ", batch_size);
    const Sizes sizes{batch_size, channels, src_height, src_width, dst_height, dst_width};
    return build_submission({&sizes, 1}, plain(interpolation, antialias));
  });
}

tvr_status tvr_resize(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                      const tvr_tensor* in, const tvr_tensor* out, tvr_interpolation interpolation,
                      bool antialias) {
  return guarded([&] {
    const tvr_item item{deref(in, "in"), deref(out, "out"), {}, {}};
    submit(handle, stream, request_for(&item, 1, plain(interpolation, antialias), workspace),
           {.converts = false});
  });
}

tvr_status tvr_resize_batch_workspace(tvr_handle handle, int32_t batch_size,
                                      const int32_t* src_heights, const int32_t* src_widths,
                                      const int32_t* dst_heights, const int32_t* dst_widths,
                                      int32_t channels, tvr_interpolation interpolation,
                                      bool antialias, tvr_workspace_requirements* requirements) {
  return query(handle, requirements, [&] {
    require(src_heights && src_widths && dst_heights && dst_widths,
            "src_heights, src_widths, dst_heights and dst_widths must not be null");
    require(batch_size >= 0, "the image count must not be negative, got ", batch_size);
    check_extent(channels, "the channel count", {"channels"});
    std::vector<Sizes> sizes;
    for (int32_t i = 0; i < batch_size; ++i) {
      sizes.push_back({1, channels, src_heights[i], src_widths[i], dst_heights[i], dst_widths[i]});
    }
    return build_submission(sizes, plain(interpolation, antialias));
  });
}

tvr_status tvr_resize_batch(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                            const tvr_batch* in, const tvr_batch* out,
                            tvr_interpolation interpolation, bool antialias) {
  return guarded([&] {
    const int32_t count = deref(in, "in").count;
    require(deref(out, "out").count == count, "out holds ", out ? out->count : 0,
            " images but in holds ", count);
    require(count <= 0 || (in->images && out->images), "in and out: images is null");
    std::vector<tvr_item> items;
    for (int32_t i = 0; i < count; ++i) items.push_back({in->images[i], out->images[i], {}, {}});
    submit(handle, stream,
           request_for(items.data(), count, plain(interpolation, antialias), workspace),
           {.converts = false});
  });
}

tvr_status tvr_resample_workspace(tvr_handle handle, const tvr_item* items, int32_t count,
                                  const tvr_options* options,
                                  tvr_workspace_requirements* requirements) {
  return query(handle, requirements, [&] {
    return build_submission(request_for(items, count, deref(options, "options")));
  });
}

tvr_status tvr_resample(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                        const tvr_item* items, int32_t count, const tvr_options* options) {
  return guarded([&] {
    submit(handle, stream, request_for(items, count, deref(options, "options"), workspace));
  });
}

tvr_status tvr_resample_allocating(tvr_handle handle, void* stream, const tvr_allocator* allocator,
                                   const tvr_item* items, int32_t count,
                                   const tvr_options* options) {
  return guarded([&] {
    tvr_request request = request_for(items, count, deref(options, "options"));
    request.allocator = &deref(allocator, "allocator");
    submit(handle, stream, request);
  });
}
