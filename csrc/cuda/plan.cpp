#include "cuda/plan.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "cuda/choose.h"
#include "cuda/floating/plan.h"

namespace tvr::cuda {
namespace {

// Kernels pad each window to `taps` inputs, which must all exist.
Job with_taps_inside(Job job) {
  for (Axis* axis : {&job.y, &job.x}) axis->taps = std::min(axis->taps, axis->in_size());
  return job;
}

struct Choice {
  int32_t job, family, task;  // as indices
  int32_t taps;               // of a floating sum along a row
  double pixels, multiprocessors;
  Grid grid;

  // Tasks with equal keys can share a launch.
  int64_t launch_key() const { return family << 16 | grid.flavour; }
  // Kernels have a loop for each width of window, and the instruction cache holds only a few. So
  // like widths run at the same time.
  bool operator<(const Choice& other) const {
    return std::tuple(launch_key(), -taps, job) <
           std::tuple(other.launch_key(), -other.taps, other.job);
  }
};

int32_t index_of(const Family& family) {
  return static_cast<int32_t>(std::ranges::find(kFamilies, &family) - kFamilies.begin());
}

// Each family's launch has the whole GPU, and its jobs share that by their pixels. The later a job
// starts, the more it is given, so that blocks get shorter through the batch as Bands do in an
// image.
void share_gpu(const Call& call, std::vector<Choice>& choices) {
  double all[kFamilies.size()] = {}, before[kFamilies.size()] = {};
  for (Choice& choice : choices) {
    const Job& job = call.request.jobs[choice.job];
    choice.pixels =
        job.images * (1.0 * job.y.span(job.y.out_size()) * job.x.span(job.x.out_size()) +
                      1.0 * job.y.out_size() * job.x.out_size());
    all[choice.family] += choice.pixels;
  }
  for (Choice& choice : choices) {
    const double part = choice.pixels / all[choice.family];
    const double left = 1 - before[choice.family] - part / 2;
    before[choice.family] += part;
    const double height =
        std::sqrt(std::lerp(kTapered * kTapered, (2 - kTapered) * (2 - kTapered), left));
    choice.multiprocessors = call.gpu.multiprocessors * part / height;
  }
}

// Plans the task with the chosen family, and chooses again for as long as that refuses it.
void plan_task(const Call& call, Choice& choice, Task& task) {
  const Job& job = call.request.jobs[choice.job];
  Job inside = with_taps_inside(job);
  if (!call.request.constant.empty()) inside.src.data = nullptr;  // until it has its place
  const GpuShare share{choice.multiprocessors, call.gpu.shared_bytes,
                       call.request.jobs.size() == 1};
  for (std::vector<const Family*> refused;; task = {}) {
    const Family* family = kFamilies[choice.family];
    if (const std::optional<Grid> grid = family->plan(inside, call, share, task)) {
      choice.grid = *grid;
      return;
    }
    refused.push_back(family);
    choice.family = index_of(choose(job, call, refused));
  }
}

// Sorts the tasks so that those which can share a launch are neighbours.
void group_into_launches(Plan& plan, std::vector<Choice>& choices) {
  if (!std::is_sorted(choices.begin(), choices.end())) {
    std::sort(choices.begin(), choices.end());
    for (int32_t at = 0; at < std::ssize(choices); ++at) {  // in place, since tasks are large
      int32_t from = choices[at].task;
      while (from < at) from = choices[from].task;  // where earlier swaps have left it
      std::swap(plan.tasks[at], plan.tasks[from]);
    }
  }
  plan.first_blocks.resize(choices.size());
  for (int32_t at = 0; at < std::ssize(choices); ++at) {
    const Choice& choice = choices[at];
    if (at == 0 || choice.launch_key() != choices[at - 1].launch_key()) {
      plan.launches.push_back({kFamilies[choice.family], at, at, {0, 0, choice.grid.flavour}});
    }
    Launch& launch = plan.launches.back();
    require(choice.grid.blocks <= INT32_MAX - launch.grid.blocks,
            "the work needs more than 2^31 blocks");
    plan.first_blocks[at] = static_cast<uint32_t>(launch.grid.blocks);
    launch.grid.blocks += choice.grid.blocks;
    launch.grid.shared_bytes = std::max(launch.grid.shared_bytes, choice.grid.shared_bytes);
    launch.end = at + 1;
  }
}

Uploads place_uploads(const Request& request, Arena& arena) {
  const Store& store = request.store;
  const int64_t count = std::ssize(request.jobs);
  if (count == 1 && !store.converts() && !store.patches && request.constant.empty()) return {};
  const int32_t channels = request.jobs[0].channels;
  return {arena.take<Task>(count),
          arena.take<uint32_t>(count),
          arena.take<double>(store.mean != nullptr ? channels : 0),
          arena.take<double>(store.mean != nullptr ? channels : 0),
          arena.take<char>(request.lookup_on_host ? lookup_bytes(store, channels) : 0),
          arena.take<char>(std::ssize(request.constant))};
}

// Room for an axis's tables in any family. floating/tables.h has the formats. A window
// takes at most 8 bytes for each tap and 24 more, and a cell's slot 4 for each input. Down the rows
// there may be steps instead, for each input or each tap: 36 bytes, and as many for each output.
void reserve_axis(const Axis& axis, bool may_step, Arena& arena) {
  constexpr int64_t kSpare = 1280;  // the stages beyond both ends, and alignment
  const int64_t outputs = axis.out_size(), inputs = axis.span(axis.out_size());
  const int64_t taps = outputs * axis.taps;
  if (may_step) {
    arena.take<char>(std::max(inputs, taps) + outputs, 36);
  } else {
    arena.take<char>(taps + 3 * outputs, 8);
    arena.take<char>(inputs, 4);
  }
  arena.take<char>(kSpare);
  if (needs_totals(axis)) arena.take<double>(axis.outputs);
}

}  // namespace

Plan make_plan(const Request& request, Gpu gpu) {
  const Call call = call_for(request, gpu);
  std::vector<Choice> choices(request.jobs.size());
  for (int32_t i = 0; i < std::ssize(choices); ++i) {
    const Job& job = request.jobs[i];
    const int32_t taps = job.is_fixed_point() ? 0 : job.x.taps;
    choices[i] = {i, index_of(choose(job, call)), 0, taps, 0, 1.0 * gpu.multiprocessors, {}};
  }
  // Planned family by family, the tasks seldom need to move again.
  if (!std::is_sorted(choices.begin(), choices.end())) std::sort(choices.begin(), choices.end());
  if (choices.size() > 1) share_gpu(call, choices);

  Plan plan{std::vector<Task>(choices.size()), {}, {}, {}};
  for (int32_t i = 0; i < std::ssize(choices); ++i) {
    choices[i].task = i;
    plan_task(call, choices[i], plan.tasks[i]);
  }
  group_into_launches(plan, choices);
  return plan;
}

size_t place(Plan& plan, const Request& request, void* workspace) {
  Arena arena(workspace);
  plan.uploads = place_uploads(request, arena);
  for (const Launch& launch : plan.launches) {
    for (Task& task : std::span(&plan.tasks[launch.begin], launch.end - launch.begin)) {
      if (!request.constant.empty()) task.as<Job>().src.data = plan.uploads.constant;
      if (launch.family->tables.place) launch.family->tables.place(task, request.store, arena);
    }
  }
  return arena.size();
}

size_t workspace_bound(const Request& request) {
  const Call call = call_for(request, {});
  Arena arena(nullptr);
  place_uploads(request, arena);
  for (const Job& given : request.jobs) {
    if (goes_without_tables(given, call)) continue;
    const Job job = with_taps_inside(given);
    reserve_axis(job.y, true, arena);
    reserve_axis(job.x, false, arena);
    if (request.depth) reserve_axis(request.depth->axis, false, arena);
  }
  return arena.size();
}

}  // namespace tvr::cuda
