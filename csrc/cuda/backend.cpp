#include "cuda/backend.h"

#include <algorithm>

#include "core/probe.h"
#include "cuda/plan.h"

namespace tvr::cuda {
namespace {

// The fixed-point kernels convert their bytes by a lookup, and in no other way. So this turns such
// a request's store step into one, and returns the table, which the request then points to.
std::vector<uint64_t> tabulate(Request& request) {
  const Store store = request.store;
  if (!store.converts() || store.lookup != nullptr ||
      std::ranges::none_of(request.jobs, &Job::is_fixed_point)) {
    return {};
  }
  const int32_t pitch = store.mean != nullptr ? 256 : 0;
  const int64_t entries = int64_t{pitch > 0 ? request.jobs[0].channels : 1} * 256;
  std::vector<uint64_t> table(entries * element_size(store.to) / sizeof(uint64_t));
  for (int64_t i = 0; i < entries; ++i) {
    store(i % 256, static_cast<int32_t>(i / 256), table.data(), i);
  }
  request.store = {store.from, store.to, 1, nullptr, nullptr, table.data(), pitch, store.patches};
  return table;
}

// Returns the request's store with its tables on the device.
Store upload(const Plan& plan, const Request& request, void* stream) {
  Store store = request.store;
  const int32_t channels = request.jobs[0].channels;
  const size_t statistics = store.mean != nullptr ? channels : 0;
  const size_t lookup = request.lookup_on_host ? lookup_bytes(store, channels) : 0;
  launch_upload(
      plan.tasks,
      {as_bytes(std::span(plan.first_blocks)), as_bytes(std::span(store.mean, statistics)),
       as_bytes(std::span(store.std, statistics)),
       std::span(static_cast<const std::byte*>(store.lookup), lookup), request.constant},
      plan.uploads.tasks, stream);
  if (statistics > 0) {
    store.mean = plan.uploads.mean;
    store.std = plan.uploads.std;
  }
  if (lookup > 0) store.lookup = plan.uploads.lookup;
  return store;
}

void enqueue(const Plan& plan, const Request& request, void* stream) {
  const Uploads& device = plan.uploads;
  const Store store = device.tasks != nullptr ? upload(plan, request, stream) : request.store;
  const auto work = [&](int32_t begin, int32_t end) {
    return Work{&plan.tasks[begin],
                device.tasks + begin,
                device.first_blocks + begin,
                end - begin,
                store,
                stream};
  };
  for (auto launch = plan.launches.begin(); launch != plan.launches.end();) {
    const auto write = launch->family->tables.write;
    const int32_t begin = launch->begin;
    launch = std::find_if(launch, plan.launches.end(),
                          [&](const Launch& next) { return next.family->tables.write != write; });
    if (write != nullptr) write(work(begin, launch[-1].end));
  }
  for (const Launch& launch : plan.launches) {
    probe::note(launch.family->name);
    launch.family->launch(work(launch.begin, launch.end), launch.grid);
  }
}

}  // namespace

void* obtain_workspace(size_t needed, const tvr_workspace* given, const tvr_allocator* allocator) {
  if (needed == 0) return nullptr;
  tvr_workspace workspace = given != nullptr ? *given : tvr_workspace{};
  if (allocator != nullptr) {
    workspace = {allocator->allocate(allocator->pool, needed), needed};
    if (workspace.data == nullptr) {
      fail(TVR_ERROR_OUT_OF_MEMORY, "CUDA out of memory: could not allocate a workspace of ",
           needed, " bytes");
    }
  }
  require(workspace.data != nullptr, "workspace is null, but ", needed, " bytes are needed");
  require(workspace.size >= needed, "workspace has ", workspace.size, " bytes, but ", needed,
          " are needed");
  require(reinterpret_cast<uintptr_t>(workspace.data) % kWorkspaceAlignment == 0,
          "workspace is not aligned to ", kWorkspaceAlignment, " bytes");
  return workspace.data;
}

size_t workspace_for(std::vector<Request> requests) {
  size_t bytes = 0;
  for (Request& request : requests) {
    const std::vector<uint64_t> lookup = tabulate(request);
    bytes = std::max(bytes, workspace_bound(request));
  }
  return bytes;
}

void run(std::vector<Request> requests, void* stream, const tvr_workspace* workspace,
         const tvr_allocator* allocator) {
  struct Planned {
    const Request& request;
    std::vector<uint64_t> lookup;
    Plan plan;
  };
  const int32_t device = requests[0].device.index;
  std::vector<Planned> all;
  size_t needed = 0;
  for (Request& request : requests) {
    all.push_back({request, tabulate(request), make_plan(request, describe_gpu(device))});
    needed = std::max(needed, place(all.back().plan, request, nullptr));
  }
  void* const memory = obtain_workspace(needed, workspace, allocator);
  const DeviceGuard guard(device);
  for (auto& [request, lookup, plan] : all) {
    place(plan, request, memory);
    enqueue(plan, request, stream);
  }
}

}  // namespace tvr::cuda
