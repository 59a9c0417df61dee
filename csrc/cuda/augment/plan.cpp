#include "cuda/augment/plan.h"

#include <algorithm>

#include "core/probe.h"
#include "cuda/augment/task.h"
#include "cuda/backend.h"

namespace tvr::cuda::augmenter {
namespace {

using augment::Sweep;

std::span<const std::byte> lookup_to_upload(const augment::Batch& batch) {
  const size_t bytes = batch.lookup_on_host ? lookup_bytes(batch.store, batch.out_channels) : 0;
  return {static_cast<const std::byte*>(batch.store.lookup), bytes};
}

// Gives the task's arrays their addresses from `memory` on, and returns the bytes that they take.
// Those that are uploaded come first, in the order of the upload.
size_t place(Task& task, const augment::Batch& batch, const augment::Plan& plan, void* memory) {
  size_t used = 0;
  const auto give = [&]<class T>(T*& array, size_t count) {
    array = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(memory) + used);
    used += round_up(count * sizeof(T), kWorkspaceAlignment);
  };
  give(task.sweeps, plan.sweeps.size());
  give(task.steps, plan.steps.size());
  give(task.tables, plan.tables.size());
  give(task.indices, plan.indices.size());
  give(task.erasures, batch.erasures.size());
  if (const size_t bytes = lookup_to_upload(batch).size()) {
    const std::byte* lookup;
    give(lookup, bytes);
    task.store.lookup = lookup;
  }
  give(task.censuses, plan.censuses);
  give(task.measured, size_t{3} * plan.censuses);
  give(task.buffers, size_t{1} * plan.buffers * task.pixels());
  return used;
}

}  // namespace

void run(const augment::Batch& batch, const tvr_allocator& allocator, void* stream) {
  augment::Plan plan(batch);
  std::ranges::stable_sort(plan.sweeps, {}, &Sweep::round);
  Task task{};
  task.in = batch.in;
  task.out = batch.out;
  task.height = batch.height;
  task.width = batch.width;
  task.out_channels = batch.out_channels;
  task.store = batch.store;
  task.by_width = Divisor::of(batch.width);
  require(int64_t{batch.images} * task.blocks_per_sweep() <= INT32_MAX,
          "in: too many pixels for one call");
  void* const memory = obtain_workspace(place(task, batch, plan, nullptr), nullptr, &allocator);
  place(task, batch, plan, memory);

  const DeviceGuard guard(batch.device.index);
  probe::note("cuda.augment");
  launch_upload({},
                {as_bytes(std::span(plan.sweeps)), as_bytes(std::span(plan.steps)),
                 as_bytes(std::span(plan.tables)), as_bytes(std::span(plan.indices)),
                 as_bytes(batch.erasures), lookup_to_upload(batch)},
                memory, stream);
  if (plan.censuses > 0) clear(task.censuses, plan.censuses, stream);
  for (auto begin = plan.sweeps.begin(), end = begin; begin != plan.sweeps.end(); begin = end) {
    end = std::ranges::upper_bound(plan.sweeps, begin->round, {}, &Sweep::round);
    const Round round{static_cast<int32_t>(begin - plan.sweeps.begin()),
                      static_cast<int32_t>(end - begin)};
    sweep(task, round, stream);
    if (std::any_of(begin, end, [](const Sweep& each) { return each.measure.census >= 0; })) {
      tabulate(task, round, stream);
    }
  }
}

}  // namespace tvr::cuda::augmenter
