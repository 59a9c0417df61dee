#include "cuda/backend.h"

#include "core/probe.h"
#include "cuda/launch.h"
#include "cuda/runtime.h"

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

#ifdef TVR_CUDA_ARCHITECTURES

// Returns `store` with its statistics on the device.
Store upload(const Plan& plan, Store store, void* stream) {
  const size_t channels = store.mean != nullptr ? plan.tasks[0].job.channels : 0;
  launch_upload(
      {as_bytes(std::span(plan.tasks)), as_bytes(std::span(plan.first_blocks)),
       as_bytes(std::span(store.mean, channels)), as_bytes(std::span(store.std, channels))},
      plan.device_tasks, stream);
  if (store.mean != nullptr) {
    store.mean = plan.device_mean;
    store.std = plan.device_std;
  }
  return store;
}

void enqueue(const Plan& plan, const Store& host_store, void* stream) {
  const Store store = plan.upload_size > 0 ? upload(plan, host_store, stream) : host_store;
  const auto work = [&](int32_t begin, int32_t end) {
    return Work{&plan.tasks[begin],
                plan.device_tasks + begin,
                plan.device_first_blocks + begin,
                end - begin,
                store,
                stream};
  };
  if (plan.workspace_size > plan.upload_size) {
    probe::note("cuda.tables");
    launch_tables(work(0, plan.launches.back().end));
  }
  for (const Launch& launch : plan.launches) {
    constexpr void (*launchers[])(const Work&, const Launch&) = {
        launch_gather, launch_march, launch_funnel, launch_direct, launch_direct, launch_direct};
    probe::note(kKernelNames[static_cast<int>(launch.kernel)]);
    launchers[static_cast<int>(launch.kernel)](work(launch.begin, launch.end), launch);
  }
}

#endif

}  // namespace

tvr_workspace_requirements workspace_for(const Request& request) {
  return {workspace_bound(request), kWorkspaceAlignment};
}

void submit(const Request& request, [[maybe_unused]] void* stream, const tvr_workspace& workspace) {
  const Plan plan = make_plan(request, workspace.data, describe_gpu(request.device.index));
  check_workspace(workspace, plan.workspace_size);
#ifdef TVR_CUDA_ARCHITECTURES
  const DeviceGuard guard(request.device.index);
  enqueue(plan, request.store, stream);
#else
  fail_not_built();
#endif
}

}  // namespace tvr::cuda
