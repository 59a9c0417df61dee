#include "cuda/plan.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/error.h"
#include "core/probe.h"
#include "cuda/backend.h"
#include "cuda/shapes.h"

namespace tvr::cuda {
namespace {

// Beyond this, even sums in blocks are too long for float32.
constexpr int32_t kMaxFloatTaps = 2048;

// Up to this many outputs, a second launch costs more than each block working out its own weights.
constexpr int64_t kMaxOutputsForOneLaunch = 1 << 20;

// Hands out workspace, or only counts it when there is none.
class Arena {
 public:
  explicit Arena(void* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

  template <class T>
  T* take(int64_t count, int64_t bytes_each = sizeof(T)) {
    const uintptr_t address = base_ + size_;
    int64_t bytes = 0;
    require(!__builtin_mul_overflow(count, bytes_each, &bytes) && bytes < (int64_t{1} << 60) - size_,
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
};

int64_t output_count(const Job& job) {
  return int64_t{job.images} * job.channels * job.y.out_size() * job.x.out_size();
}

// The tile kernel filters every source column, and pays for each block and row that it starts.
bool tile_pays(const Job& job) {
  const bool sparse = job.x.span(2) > 8 * int64_t{job.x.taps};
  const int64_t pixels = std::max(int64_t{job.y.in_size()} * job.x.in_size(),
                                  int64_t{job.y.out_size()} * job.x.out_size());
  return !sparse && pixels * job.channels * job.images >= 1024;
}

Choice choose_kernel(Task& task, const Request& request, int64_t wanted_blocks) {
  const Job& job = task.job;
  const Store& store = request.store;
  if (request.moves_bits(job)) return {Kernel::kGather, shape_gather(task, store)};

  // Rows are fetched four at a time; in a wide window, from any entry on.
  const int64_t entries = std::min(job.y.span(kGroup), int64_t{kGroup} * job.y.taps);
  require(entries <= INT32_MAX - 8, "a window of ", entries, " rows is too tall");
  task.tables.capacity = static_cast<int32_t>(round_up(entries + (is_wide(job.y) ? 3 : 0), 4));

  const bool float_store =
      !store.converts() || (is_floating(store.to) && store.to != TVR_FLOAT64);
  const bool in_float = is_tuned(store.from) && float_store &&
                        std::max(job.y.taps, job.x.taps) <= kMaxFloatTaps &&
                        !probe::forced("cuda.general") && !probe::forced("cuda.team");
  if (in_float && !probe::forced("cuda.direct") && (tile_pays(job) || probe::forced("cuda.tile"))) {
    if (const auto grid = shape_tile(task, store, wanted_blocks)) return {Kernel::kTile, *grid};
  }
  const bool few_and_huge =
      int64_t{job.y.taps} * job.x.taps > (in_float ? 16384 : 1024) && output_count(job) < 1 << 17 &&
 !probe::forced("cuda.general");
  const Kernel kernel = few_and_huge || probe::forced("cuda.team") ? Kernel::kTeam
                        : in_float                                 ? Kernel::kDirect
                                                                   : Kernel::kGeneral;
  task.tables.doubles = kernel != Kernel::kDirect;
  return {kernel, shape_direct(task, kernel == Kernel::kTeam)};
}

void place_tables(Task& task, Arena& arena) {
  const Axis &y = task.job.y, &x = task.job.x;
  Tables& tables = task.tables;
  const int real = tables.doubles ? sizeof(double) : sizeof(float);
  tables.rows =
      arena.take<char>(ceil_div(y.out_size(), kGroup), row_record_bytes(tables.capacity, real));
  tables.columns =
      arena.take<char>(round_up(int64_t{x.out_size()}, kGroup), column_record_slots(x.taps) * real);
  if (needs_totals(y)) tables.y_totals = arena.take<double>(y.outputs);
  if (needs_totals(x)) tables.x_totals = arena.take<double>(x.outputs);
}

// Tasks with equal keys can share a launch.
auto launch_key(Kernel kernel, const Task& task) {
  const bool gathers = kernel == Kernel::kGather;
  return std::tuple(kernel, gathers ? task.gather.unit : 0, gathers ? task.gather.pack : 0);
}

void group_into_launches(Plan& plan, const std::vector<Task>& tasks,
                         const std::vector<Choice>& choices) {
  const auto key = [&](size_t i) { return launch_key(choices[i].kernel, tasks[i]); };
  std::vector<size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(a) < key(b); });
  plan.tasks.reserve(tasks.size());
  for (int32_t at = 0; at < static_cast<int32_t>(order.size()); ++at) {
    const auto [kernel, grid] = choices[order[at]];
    if (at == 0 || key(order[at]) != key(order[at - 1])) {
      plan.launches.push_back({kernel, at, at, 0, 0});
    }
    Launch& launch = plan.launches.back();
    require(grid.blocks <= INT32_MAX - launch.blocks, "the work needs more than 2^31 blocks");
    plan.tasks.push_back(tasks[order[at]]);
    plan.first_blocks.push_back(launch.blocks);
    launch.blocks += static_cast<uint32_t>(grid.blocks);
    launch.shared_bytes = std::max(launch.shared_bytes, grid.shared_bytes);
    launch.end = at + 1;
  }
}

}  // namespace

Plan make_plan(const Request& request, void* workspace, int multiprocessors) {
  const auto count = static_cast<int64_t>(request.jobs.size());
  Plan plan{};
  Arena arena(workspace);
  plan.uploads = count > 1 || (count == 1 && request.store.converts());
  if (plan.uploads) {
    const int64_t statistics = request.store.mean ? int64_t{2} * request.jobs[0].channels : 0;
    plan.device_tasks = arena.take<Task>(count);
    plan.device_first_blocks = arena.take<uint32_t>(count);
    plan.device_statistics = arena.take<double>(statistics);
    plan.upload_size = arena.size();
  }

  const int64_t wanted_blocks = ceil_div(8 * int64_t{multiprocessors}, std::max<int64_t>(count, 1));
  std::vector<Task> tasks(count);
  std::vector<Choice> choices(count);
  for (int64_t i = 0; i < count; ++i) {
    Task& task = tasks[i];
    const Job& job = task.job = request.jobs[i];
    task.row_gain = task.column_gain = 1;
    const Kernel kernel = (choices[i] = choose_kernel(task, request, wanted_blocks)).kernel;
    const bool own_tables = kernel == Kernel::kTile && !plan.uploads && !needs_totals(job.y) &&
                            !needs_totals(job.x) && !is_wide(job.y) && !is_wide(job.x) &&
                            output_count(job) <= kMaxOutputsForOneLaunch &&
                            !probe::forced("cuda.tables");
    if (kernel != Kernel::kGather && !own_tables) place_tables(task, arena);
  }
  plan.workspace_size = arena.size();
  group_into_launches(plan, tasks, choices);
  return plan;
}

}  // namespace tvr::cuda
