#include "cuda/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/probe.h"
#include "cuda/backend.h"
#include "cuda/shapes.h"

namespace tvr::cuda {
namespace {

// Beyond this, even sums in blocks are too long for float32.
constexpr int32_t kMaxFloatTaps = 2048;

constexpr int32_t kMaxSmallTaps = 16, kMaxSmallLoads = 8'000'000;

// In pixels. The direct kernel is kept to for longer, because leaving it changes the last bit.
constexpr int64_t kMaxGeneralWindow = 32 * 32, kMaxDirectWindow = 128 * 128;

// Hands out workspace, or only counts it when there is none.
class Arena {
 public:
  explicit Arena(void* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

  template <class T>
  T* take(int64_t count, int64_t bytes_each = sizeof(T)) {
    const uintptr_t address = base_ + size_;
    int64_t bytes = 0;
    require(
        !__builtin_mul_overflow(count, bytes_each, &bytes) && bytes < (int64_t{1} << 60) - size_,
        "the workspace size overflows");
    size_ += round_up(bytes, kWorkspaceAlignment);
    return reinterpret_cast<T*>(address);
  }

  size_t size() const { return size_; }

 private:
  const uintptr_t base_;
  int64_t size_ = 0;
};

struct Choice {
  Kernel kernel;
  Grid grid;

  // Tasks with equal keys can share a launch.
  int launch_key() const { return static_cast<int>(kernel) << 16 | grid.flavour; }
};

// What a test has asked for, if anything.
std::optional<Kernel> forced_kernel() {
  for (int k = 0; k < static_cast<int>(std::size(kKernelNames)); ++k) {
    if (probe::forced(kKernelNames[k])) return static_cast<Kernel>(k);
  }
  return std::nullopt;
}

// Tests can have little work treated as much.
bool may_be_small(const Request& request) {
  return request.jobs.size() == 1 && !probe::forced("cuda.tables") && !forced_kernel();
}

// So little work that a second launch would cost more than it saves. Only sizes count, because a
// workspace query may know nothing else.
bool is_small(const Request& request) {
  if (!may_be_small(request)) return false;
  const Job& job = request.jobs[0];
  return std::max(job.y.taps, job.x.taps) <= kMaxSmallTaps && is_forward_filter(job.y) &&
         is_forward_filter(job.x) &&
         output_count(job) <= kMaxSmallLoads / ((job.y.taps + 1) * (job.x.taps + 1));
}

// Finisher's short way of dividing needs the reciprocal and the quotient to be ordinary floats.
bool has_tame_statistics(const Store& store, int32_t channels) {
  for (int32_t c = 0; store.mean != nullptr && c < channels; ++c) {
    const double deviation = std::abs(store.std[c]);
    if (!(deviation < 1e30 && 1 + std::abs(store.mean[c]) < 1e30 * deviation)) return false;
  }
  return true;
}

bool sums_in_float(const Job& job, const Store& store) {
  const bool float_store = !store.converts() || (is_floating(store.to) && store.to != TVR_FLOAT64);
  return is_tuned(store.from) && float_store && has_tame_statistics(store, job.channels) &&
         std::max(job.y.taps, job.x.taps) <= kMaxFloatTaps;
}

// The streaming kernels read every column, which is a waste between sparse windows. And they
// multiply some by zero, which would spread a NaN where a plain copy must not.
bool should_stream(const Job& job, const Store& store) {
  const bool sparse = job.x.stride() > 3.0 * job.x.taps;
  return !sparse && !(job.y.picks() && job.x.picks() && is_floating(store.from));
}

// Whether a thread per output would leave the GPU idle while a few add up huge windows.
bool needs_teams(const Job& job, int64_t most_pixels) {
  return int64_t{job.y.taps} * job.x.taps > most_pixels && output_count(job) < 1 << 17;
}

// The kernel that suits a filter. A streaming kernel may still refuse its strides.
Kernel preferred_kernel(const Job& job, const Store& store, bool small) {
  if (!sums_in_float(job, store))
    return needs_teams(job, kMaxGeneralWindow) ? Kernel::kTeam : Kernel::kGeneral;
  if (small || !should_stream(job, store)) return Kernel::kDirect;
  return sums_along_rows_first(job) ? Kernel::kMarch : Kernel::kFunnel;
}

// A test's wish is granted wherever it leaves the precision and the order of the sums no worse.
Kernel with_forcing(Kernel preferred, const Job& job, const Store& store) {
  const Kernel forced = forced_kernel().value_or(preferred);
  if (forced == preferred || forced == Kernel::kGeneral || forced == Kernel::kTeam) return forced;
  const bool along_rows = sums_along_rows_first(job);
  const bool same_sums =
      forced == Kernel::kDirect || forced == (along_rows ? Kernel::kMarch : Kernel::kFunnel);
  return sums_in_float(job, store) && same_sums ? forced : preferred;
}

Kernel choose_kernel(const Job& job, const Request& request) {
  if (request.moves_bits(job)) return Kernel::kGather;
  return with_forcing(preferred_kernel(job, request.store, is_small(request)), job, request.store);
}

// Each kernel's launch has the whole GPU, and its jobs share that by their pixels. The later a job
// starts, the more it is given, so that blocks get shorter through the batch as Bands do in an
// image.
std::vector<GpuShare> share_gpu(const Request& request, const std::vector<Kernel>& kernels,
                                Gpu gpu) {
  const auto pixels = [](const Job& job) {
    return job.images * (1.0 * job.y.span(job.y.out_size()) * job.x.span(job.x.out_size()) +
                         1.0 * job.y.out_size() * job.x.out_size());
  };
  const size_t count = kernels.size();
  if (count == 1) return {{1.0 * gpu.multiprocessors, gpu.shared_bytes, true}};
  double all[std::size(kKernelNames)] = {}, before[std::size(kKernelNames)] = {};
  for (size_t i = 0; i < count; ++i) all[static_cast<int>(kernels[i])] += pixels(request.jobs[i]);
  std::vector<GpuShare> shares(count);
  for (size_t i = 0; i < count; ++i) {
    const int k = static_cast<int>(kernels[i]);
    const double part = pixels(request.jobs[i]) / all[k], left = 1 - before[k] - part / 2;
    before[k] += part;
    const double height =
        std::sqrt(std::lerp(kTapered * kTapered, (2 - kTapered) * (2 - kTapered), left));
    shares[i] = {gpu.multiprocessors * part / height, gpu.shared_bytes, false};
  }
  return shares;
}

// Completes the task for `kernel`, or for another if that one refuses it.
Choice shape_task(Task& task, Kernel kernel, const Request& request, GpuShare gpu) {
  const Job& job = task.job;
  const Store& store = request.store;
  if (kernel == Kernel::kGather) {
    const double few_units = may_be_small(request) ? 4096 * gpu.multiprocessors : 0;
    return {kernel, shape_gather(task, store, few_units)};
  }
  if (kernel == Kernel::kMarch || kernel == Kernel::kFunnel) {
    const auto shape = kernel == Kernel::kMarch ? shape_march : shape_funnel;
    if (const std::optional<Grid> grid = shape(task, store, gpu)) {
      task.tables.gains = store.from == TVR_UINT8 || store.from == TVR_UINT16;
      return {kernel, *grid};
    }
    kernel = needs_teams(job, kMaxDirectWindow) ? Kernel::kTeam : Kernel::kDirect;
  }
  task.direct.along_rows_first = sums_along_rows_first(job);
  if (is_small(request)) return {kernel, shape_direct(task, DirectKind::kOwnTables)};
  task.tables.format = kernel == Kernel::kDirect ? TableFormat::kFloats : TableFormat::kDoubles;
  return {kernel, shape_direct(task, kernel == Kernel::kTeam ? DirectKind::kTeam
                                                             : DirectKind::kSharedTables)};
}

void place_steps(int64_t outputs, Steps& steps, Arena& arena) {
  steps.stages = arena.take<char>(steps.stages_in_table(), steps.record_bytes());
  steps.reaches = arena.take<Reach>(outputs);
  if (!steps.scatters) steps.gathers = arena.take<float>((outputs + steps.depth) * steps.depth);
}

void place_cells(int64_t outputs, CellTables& tables, Arena& arena) {
  tables.slots = arena.take<int32_t>(tables.pixels);
  tables.firsts = arena.take<int32_t>(outputs);
  tables.windows = arena.take<CellWindow>(outputs);
  tables.weights = arena.take<Quad>(outputs * tables.quads);
}

void place_tables(Task& task, Arena& arena) {
  Tables& tables = task.tables;
  if (tables.format == TableFormat::kNone) return;
  const Axis &y = task.job.y, &x = task.job.x;
  const int real = tables.format == TableFormat::kDoubles ? sizeof(double) : sizeof(float);
  if (tables.format == TableFormat::kMarch || tables.format == TableFormat::kFunnel) {
    place_steps(y.out_size(), tables.steps, arena);
  } else {
    tables.rows = arena.take<char>(y.out_size(), window_slots(y.taps) * real);
  }
  if (tables.format == TableFormat::kFunnel) {
    place_cells(x.out_size(), task.funnel.tables, arena);
  } else {
    tables.columns = arena.take<char>(x.out_size(), window_slots(x.taps) * real);
  }
  if (needs_totals(y)) tables.y_totals = arena.take<double>(y.outputs);
  if (needs_totals(x)) tables.x_totals = arena.take<double>(x.outputs);
}

// The most that place_tables() takes for these sizes, in any format.
size_t largest_tables(const Job& job) {
  size_t largest = 0;
  for (const TableFormat format :
       {TableFormat::kDoubles, TableFormat::kMarch, TableFormat::kFunnel}) {
    Task task;
    task.job = job;
    task.tables.format = format;
    if (format == TableFormat::kMarch && !bound_march(task)) continue;
    if (format == TableFormat::kFunnel && !bound_funnel(task)) continue;
    Arena arena(nullptr);
    place_tables(task, arena);
    largest = std::max(largest, arena.size());
  }
  return largest;
}

void place_uploads(const Request& request, Plan& plan, Arena& arena) {
  const auto count = static_cast<int64_t>(request.jobs.size());
  if (count == 0 || (count == 1 && !request.store.converts())) return;
  const int64_t channels = request.store.mean ? request.jobs[0].channels : 0;
  plan.device_tasks = arena.take<Task>(count);
  plan.device_first_blocks = arena.take<uint32_t>(count);
  plan.device_mean = arena.take<double>(channels);
  plan.device_std = arena.take<double>(channels);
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
      plan.launches.push_back({choice.kernel, at, at, 0, 0});
    }
    Launch& launch = plan.launches.back();
    require(choice.grid.blocks <= INT32_MAX - launch.blocks,
            "the work needs more than 2^31 blocks");
    plan.first_blocks.push_back(launch.blocks);
    launch.blocks += static_cast<uint32_t>(choice.grid.blocks);
    launch.shared_bytes = std::max(launch.shared_bytes, choice.grid.shared_bytes);
    launch.end = at + 1;
  }
}

}  // namespace

size_t workspace_bound(const Request& request) {
  Plan plan{};
  Arena arena(nullptr);
  place_uploads(request, plan, arena);
  if (is_small(request)) return arena.size();
  for (const Job& job : request.jobs) {
    if (!request.moves_bits(job)) arena.take<char>(static_cast<int64_t>(largest_tables(job)));
  }
  return arena.size();
}

Plan make_plan(const Request& request, void* workspace, Gpu gpu) {
  const size_t count = request.jobs.size();
  Plan plan{};
  Arena arena(workspace);
  place_uploads(request, plan, arena);
  plan.tasks.reserve(count);
  std::vector<Choice> choices;
  choices.reserve(count);
  std::vector<Kernel> kernels(count);
  std::ranges::transform(request.jobs, kernels.begin(),
                         [&](const Job& job) { return choose_kernel(job, request); });
  const std::vector<GpuShare> shares = share_gpu(request, kernels, gpu);
  for (size_t i = 0; i < count; ++i) {
    Task& task = plan.tasks.emplace_back();
    task.job = request.jobs[i];
    for (Axis* axis : {&task.job.y, &task.job.x})
      axis->taps = std::min(axis->taps, axis->in_size());
    choices.push_back(shape_task(task, kernels[i], request, shares[i]));
    place_tables(task, arena);
  }
  plan.workspace_size = arena.size();
  group_into_launches(plan, choices);
  return plan;
}

}  // namespace tvr::cuda
