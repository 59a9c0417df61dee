#include "cuda/backend.h"

#include <algorithm>

#include "core/probe.h"
#include "cuda/plan.h"
#include "cuda/runtime/upload.h"

namespace tvr::cuda {
namespace {

void check_workspace(const tvr_workspace& workspace, size_t needed) {
  if (needed == 0) return;
  require(workspace.data != nullptr, "workspace is null, but ", needed, " bytes are needed");
  require(workspace.size >= needed, "workspace has ", workspace.size, " bytes, but ", needed,
          " are needed");
  require(reinterpret_cast<uintptr_t>(workspace.data) % kWorkspaceAlignment == 0,
          "workspace is not aligned to ", kWorkspaceAlignment, " bytes");
}

// The fixed-point kernels convert their bytes by a lookup, and in no other way.
bool needs_lookup(const Request& request) {
  return request.store.converts() && request.store.lookup == nullptr &&
         std::ranges::any_of(request.jobs, &Job::is_fixed_point);
}

// The store step of every byte, as a table for Store::lookup.
std::vector<uint64_t> tabulate(const Store& store, int32_t channels) {
  const int64_t entries = int64_t{store.mean != nullptr ? channels : 1} * 256;
  std::vector<uint64_t> table(entries * element_size(store.to) / sizeof(uint64_t));
  for (int64_t i = 0; i < entries; ++i)
    store(i % 256, static_cast<int32_t>(i / 256), table.data(), i);
  return table;
}

Request with_lookup(Request request, const void* table) {
  Store& store = request.store;
  store = {store.from,   store.to, 1, nullptr, nullptr, table, store.mean != nullptr ? 256 : 0,
           store.patches};
  return request;
}

#ifdef TVR_CUDA_ARCHITECTURES

// Returns the request's store with its tables on the device.
Store upload(const Plan& plan, const Request& request, void* stream) {
  Store store = request.store;
  const int32_t channels = request.jobs[0].channels;
  const size_t statistics = store.mean != nullptr ? channels : 0;
  const size_t lookup = request.lookup_on_host ? lookup_bytes(store, channels) : 0;
  launch_upload(
      {as_bytes(std::span(plan.tasks)), as_bytes(std::span(plan.first_blocks)),
       as_bytes(std::span(store.mean, statistics)), as_bytes(std::span(store.std, statistics)),
       std::span(static_cast<const std::byte*>(store.lookup), lookup), request.constant},
      plan.device_tasks, stream);
  if (statistics > 0) {
    store.mean = plan.device_mean;
    store.std = plan.device_std;
  }
  if (lookup > 0) store.lookup = plan.device_lookup;
  return store;
}

void enqueue(const Plan& plan, const Request& request, void* stream) {
  const Store store = plan.upload_size > 0 ? upload(plan, request, stream) : request.store;
  const auto work = [&](int32_t begin, int32_t end) {
    return Work{&plan.tasks[begin],
                plan.device_tasks + begin,
                plan.device_first_blocks + begin,
                end - begin,
                store,
                stream};
  };
  for (auto launch = plan.launches.begin(); launch != plan.launches.end();) {
    const auto write = launch->family->write_tables;
    const int32_t begin = launch->begin;
    launch = std::find_if(launch, plan.launches.end(),
                          [&](const Launch& next) { return next.family->write_tables != write; });
    if (write != nullptr) write(work(begin, launch[-1].end));
  }
  for (const Launch& launch : plan.launches) {
    probe::note(launch.family->name);
    launch.family->launch(work(launch.begin, launch.end), launch.grid);
  }
}

#endif

void plan_and_enqueue(const Request& request, [[maybe_unused]] void* stream,
                      const tvr_workspace& workspace) {
  const Plan plan = make_plan(request, workspace.data, describe_gpu(request.device.index));
  check_workspace(workspace, plan.workspace_size);
#ifdef TVR_CUDA_ARCHITECTURES
  const DeviceGuard guard(request.device.index);
  enqueue(plan, request, stream);
#else
  fail_not_built();
#endif
}

size_t bytes_for(const Request& request) {
  if (needs_lookup(request)) return workspace_bound(with_lookup(request, &request));  // never read
  return workspace_bound(request);
}

}  // namespace

tvr_workspace_requirements workspace_for(std::span<const Request> requests) {
  size_t bytes = 0;
  for (const Request& request : requests) bytes = std::max(bytes, bytes_for(request));
  return {bytes, kWorkspaceAlignment};
}

void submit(std::span<const Request> requests, void* stream, const tvr_workspace& workspace) {
  if (requests.size() > 1) check_workspace(workspace, workspace_for(requests).size);
  for (const Request& request : requests) {
    if (needs_lookup(request)) {
      const std::vector<uint64_t> table = tabulate(request.store, request.jobs[0].channels);
      plan_and_enqueue(with_lookup(request, table.data()), stream, workspace);
    } else {
      plan_and_enqueue(request, stream, workspace);
    }
  }
}

}  // namespace tvr::cuda
