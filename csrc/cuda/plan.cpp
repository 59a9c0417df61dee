#include "cuda/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/probe.h"
#include "cuda/common/bands.h"
#include "cuda/families/list.h"
#include "cuda/families/tile/task.h"

namespace tvr::cuda {

namespace {

constexpr int kFamilyCount = std::size(kFamilies);

// The family that a test has asked for, or kFamilyCount.
int forced_family() {
  const auto forced = [](const Family* family) { return probe::forced(family->name); };
  return static_cast<int>(std::ranges::find_if(kFamilies, forced) - kFamilies);
}

// In the tile kernel, if the columns are filtered first. The other order takes about as many.
double products_of(const Job& job) {
  const double rows =
      1.0 * round_up(int64_t{job.images} * job.channels, kQuadPlanes) * job.y.out_size();
  return rows *
         (1.0 * job.x.span(job.x.out_size()) * job.y.taps + 1.0 * job.x.out_size() * job.x.taps);
}

Call call_for(const Request& request, Gpu gpu) {
  if (probe::forced("cuda.tables") || forced_family() < kFamilyCount) {
    return {request, gpu, false, INFINITY};
  }
  double products = 0;
  for (const Job& job : request.jobs) products += products_of(job);
  return {request, gpu, request.jobs.size() == 1, products};
}

bool applies(const Family& family, const Call& call) {
  return family.takes_volumes || !call.request.depth;
}

bool can(int family, const Job& job, const Call& call) {
  return applies(*kFamilies[family], call) && kFamilies[family]->can(job, call);
}

// The rule: the first family from `index` on that can take the job and should.
int next_family(const Job& job, const Call& call, int index) {
  for (; index < kFamilyCount; ++index) {
    if (can(index, job, call) && kFamilies[index]->should(job, call)) return index;
  }
  fail(TVR_ERROR_INTERNAL, "no GPU kernel takes this job");
}

// Kernels pad each window to `taps` inputs, which must all exist.
Job with_taps_inside(Job job) {
  for (Axis* axis : {&job.y, &job.x}) axis->taps = std::min(axis->taps, axis->in_size());
  return job;
}

struct Choice {
  int family;
  Grid grid;

  // Tasks with equal keys can share a launch.
  int launch_key() const { return family << 16 | grid.flavour; }
};

// Plans the task with `family`, or with the next if that one refuses it.
Choice plan_task(const Job& job, int family, const Call& call, GpuShare gpu, Task& task,
                 Arena& arena) {
  const Job inside = with_taps_inside(job);
  for (;; family = next_family(job, call, family + 1)) {
    if (const auto grid = kFamilies[family]->plan(inside, call, gpu, task, arena))
      return {family, *grid};
  }
}

// Each family's launch has the whole GPU, and its jobs share that by their pixels. The later a job
// starts, the more it is given, so that blocks get shorter through the batch as Bands do in an
// image.
std::vector<GpuShare> share_gpu(const Request& request, const std::vector<int>& families, Gpu gpu) {
  const auto pixels = [](const Job& job) {
    return job.images * (1.0 * job.y.span(job.y.out_size()) * job.x.span(job.x.out_size()) +
                         1.0 * job.y.out_size() * job.x.out_size());
  };
  const size_t count = families.size();
  if (count == 1) return {{1.0 * gpu.multiprocessors, gpu.shared_bytes, true}};
  double all[kFamilyCount] = {}, before[kFamilyCount] = {};
  for (size_t i = 0; i < count; ++i) all[families[i]] += pixels(request.jobs[i]);
  std::vector<GpuShare> shares(count);
  for (size_t i = 0; i < count; ++i) {
    const int k = families[i];
    const double part = pixels(request.jobs[i]) / all[k], left = 1 - before[k] - part / 2;
    before[k] += part;
    const double height =
        std::sqrt(std::lerp(kTapered * kTapered, (2 - kTapered) * (2 - kTapered), left));
    shares[i] = {gpu.multiprocessors * part / height, gpu.shared_bytes, false};
  }
  return shares;
}

void place_uploads(const Request& request, Plan& plan, Arena& arena) {
  const auto count = static_cast<int64_t>(request.jobs.size());
  const bool plain =
      !request.store.converts() && !request.store.patches && request.constant.empty();
  if (count == 0 || (count == 1 && plain)) return;
  const int64_t channels = request.store.mean ? request.jobs[0].channels : 0;
  plan.device_tasks = arena.take<Task>(count);
  plan.device_first_blocks = arena.take<uint32_t>(count);
  plan.device_mean = arena.take<double>(channels);
  plan.device_std = arena.take<double>(channels);
  plan.device_lookup = arena.take<char>(
      request.lookup_on_host ? lookup_bytes(request.store, request.jobs[0].channels) : 0);
  plan.device_constant = arena.take<char>(std::ssize(request.constant));
  plan.upload_size = arena.size();
}

// Sorts the tasks so that those which can share a launch are neighbours.
void group_into_launches(Plan& plan, const std::vector<Choice>& choices) {
  const auto key = [&](size_t i) { return choices[i].launch_key(); };
  std::vector<size_t> order(choices.size());
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](size_t a, size_t b) { return key(a) < key(b); };
  if (!std::is_sorted(order.begin(), order.end(), before)) {
    std::stable_sort(order.begin(), order.end(), before);
    const std::vector<Task> unsorted = plan.tasks;
    for (size_t at = 0; at < order.size(); ++at) plan.tasks[at] = unsorted[order[at]];
  }
  for (int32_t at = 0; at < static_cast<int32_t>(order.size()); ++at) {
    const Choice& choice = choices[order[at]];
    if (at == 0 || choice.launch_key() != key(order[at - 1])) {
      plan.launches.push_back({kFamilies[choice.family], at, at, {0, 0, choice.grid.flavour}});
    }
    Launch& launch = plan.launches.back();
    require(choice.grid.blocks <= INT32_MAX - launch.grid.blocks,
            "the work needs more than 2^31 blocks");
    plan.first_blocks.push_back(static_cast<uint32_t>(launch.grid.blocks));
    launch.grid.blocks += choice.grid.blocks;
    launch.grid.shared_bytes = std::max(launch.grid.shared_bytes, choice.grid.shared_bytes);
    launch.end = at + 1;
  }
}

}  // namespace

size_t workspace_bound(const Request& request) {
  const Call call = call_for(request, {});
  Plan plan{};
  Arena arena(nullptr);
  place_uploads(request, plan, arena);
  for (const Job& job : request.jobs) {
    const Job inside = with_taps_inside(job);
    size_t largest = 0;
    for (const Family* family : kFamilies) {
      Arena own(nullptr);
      if (applies(*family, call)) family->reserve(inside, call, own);
      largest = std::max(largest, own.size());
    }
    arena.take<char>(static_cast<int64_t>(largest));
  }
  return arena.size();
}

Plan make_plan(const Request& request, void* workspace, Gpu gpu) {
  const Call call = call_for(request, gpu);
  const size_t count = request.jobs.size();
  const int forced = forced_family();
  std::vector<int> families(count);
  std::ranges::transform(request.jobs, families.begin(), [&](const Job& job) {
    return forced < kFamilyCount && can(forced, job, call) ? forced : next_family(job, call, 0);
  });
  const std::vector<GpuShare> shares = share_gpu(request, families, gpu);

  Plan plan{};
  Arena arena(workspace);
  place_uploads(request, plan, arena);
  plan.tasks.resize(count);
  std::vector<Choice> choices(count);
  for (size_t i = 0; i < count; ++i) {
    Job job = request.jobs[i];
    if (!request.constant.empty()) job.src.data = plan.device_constant;
    choices[i] = plan_task(job, families[i], call, shares[i], plan.tasks[i], arena);
  }
  plan.workspace_size = arena.size();
  group_into_launches(plan, choices);
  return plan;
}

}  // namespace tvr::cuda
