#include "cuda/plan.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/probe.h"
#include "cuda/backend.h"
#include "cuda/shapes.h"

namespace tvr::cuda {
namespace {

// Beyond this, even sums in blocks are too long for float32.
constexpr int32_t kMaxFloatTaps = 2048;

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
  int launch_key = 0;  // tasks with equal keys can share a launch
};

// Rows are fetched four at a time; in a wide window, from any entry on.
int32_t list_capacity(const Axis& y) {
  const int64_t entries = std::min(y.span(kGroup), int64_t{kGroup} * y.taps);
  require(entries <= INT32_MAX - 8, "a window of ", entries, " rows is too tall");
  return static_cast<int32_t>(round_up(entries + (is_wide(y) ? 3 : 0), 4));
}

int64_t output_count(const Job& job) {
  return int64_t{job.images} * job.channels * job.y.out_size() * job.x.out_size();
}

// The tile kernel filters every source column, and pays for each block and row that it starts.
bool tile_pays(const Job& job) {
  const bool sparse = job.x.span(2) > 8 * int64_t{job.x.taps};
  const int64_t pixels = std::max(int64_t{job.y.in_size()} * job.x.in_size(),
                                  int64_t{job.y.out_size()} * job.x.out_size());
  return !sparse && job.src.y >= 16 && pixels * job.channels * job.images >= 1024;
}

// The march kernel gives a warp at least one row of a slice.
bool march_pays(const Job& job) {
  return int64_t{job.x.out_size()} * (job.src.c == 1 ? job.channels : 1) >= 12;
}

Choice choose_kernel(Task& task, const Request& request, double multiprocessors) {
  const Job& job = task.job;
  const Store& store = request.store;
  if (request.moves_bits(job)) return {Kernel::kGather, shape_gather(task, store)};

  task.tables.capacity = list_capacity(job.y);
  const bool float_store = !store.converts() || (is_floating(store.to) && store.to != TVR_FLOAT64);
  const bool in_float = is_tuned(store.from) && float_store &&
                        std::max(job.y.taps, job.x.taps) <= kMaxFloatTaps &&
                        !probe::forced("cuda.general") && !probe::forced("cuda.team");
  const bool tiles = probe::forced("cuda.tile");
  const bool narrow = suits_march(job) && !tiles;
  // Its zero weights would spread a NaN to neighbours, which a plain copy must not do.
  const bool copies_floats = job.y.picks() && job.x.picks() && is_floating(store.from);
  if (in_float && !probe::forced("cuda.direct")) {
    if (narrow && !copies_floats && (march_pays(job) || probe::forced("cuda.march"))) {
      if (const auto grid = shape_march(task, store, multiprocessors)) {
        return {Kernel::kMarch, *grid};
      }
    }
    // Tiles add in the other order, so images stay out of them where march would be the norm.
    if (tiles || (tile_pays(job) && (!narrow || job.channels > 4))) {
      if (const auto grid = shape_tile(task, store, multiprocessors)) return {Kernel::kTile, *grid};
    }
  }
  const bool few_and_huge = int64_t{job.y.taps} * job.x.taps > (in_float ? 16384 : 1024) &&
                            output_count(job) < 1 << 17 && !probe::forced("cuda.general");
  const Kernel kernel = few_and_huge || probe::forced("cuda.team") ? Kernel::kTeam
                        : in_float                                 ? Kernel::kDirect
                                                                   : Kernel::kGeneral;
  task.tables.doubles = kernel != Kernel::kDirect;
  return {kernel, shape_direct(task, kernel == Kernel::kTeam)};
}

void place_tables(const Job& job, Tables& tables, Arena& arena) {
  const Axis &y = job.y, &x = job.x;
  const int real = tables.doubles ? sizeof(double) : sizeof(float);
  tables.rows = tables.windows ? arena.take<char>(y.out_size(), window_record_bytes(y.taps))
                               : arena.take<char>(ceil_div(y.out_size(), kGroup),
                                                  row_record_bytes(tables.capacity, real));
  tables.columns =
      arena.take<char>(round_up(int64_t{x.out_size()}, kGroup), column_record_slots(x.taps) * real);
  if (needs_totals(y)) tables.y_totals = arena.take<double>(y.outputs);
  if (needs_totals(x)) tables.x_totals = arena.take<double>(x.outputs);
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
  const auto key = [&](size_t i) { return choices[i].launch_key; };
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
    if (at == 0 || choice.launch_key != key(order[at - 1])) {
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
  for (Job job : request.jobs) {
    if (request.moves_bits(job)) continue;
    // Doubles in groups are the largest tables, unless the march kernel widens the columns'
    // windows: at most to its widest, in floats.
    job.x.taps = std::max(job.x.taps, kMarchSizes[kMarchVariants - 1].taps / 2);
    Tables tables{};
    tables.capacity = list_capacity(job.y);
    tables.doubles = true;
    place_tables(job, tables, arena);
  }
  return arena.size();
}

Plan make_plan(const Request& request, void* workspace, int multiprocessors) {
  const size_t count = request.jobs.size();
  Plan plan{};
  Arena arena(workspace);
  place_uploads(request, plan, arena);
  plan.tasks.reserve(count);
  std::vector<Choice> choices;
  choices.reserve(count);
  for (const Job& job : request.jobs) {
    Task& task = plan.tasks.emplace_back();
    task.job = job;
    task.row_gain = task.column_gain = 1;
    Choice& choice =
        choices.emplace_back(choose_kernel(task, request, 1.0 * multiprocessors / count));
    choice.launch_key = static_cast<int>(choice.kernel) << 16;
    if (choice.kernel == Kernel::kGather) {
      choice.launch_key += task.gather.unit << 8 | task.gather.pack;
    } else {
      place_tables(task.job, task.tables, arena);
    }
  }
  plan.workspace_size = arena.size();
  group_into_launches(plan, choices);
  return plan;
}

}  // namespace tvr::cuda
