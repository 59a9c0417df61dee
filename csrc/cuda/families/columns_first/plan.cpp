// The size and shape of the columns_first kernel's blocks.
#include <algorithm>
#include <bit>
#include <cmath>

#include "cuda/families/columns_first/task.h"
#include "cuda/floating/stream.h"

namespace tvr::cuda {
namespace {

constexpr int32_t kMaxColumns = 2048, kMaxLanes = 64, kBatchWarps = 3;

// With this many lanes, the threads that share the banks read one pixel's channels.
constexpr int32_t kBankQuads = 8;

// With taller windows, outputs do not list their own rows.
constexpr int32_t kMaxListedTaps = 8;

// Cells whose pitch, with runs of 8 / gcd(pitch, 8) pixels, puts eight threads in different banks.
Cells choose_cells(const Axis& x, int32_t left, int32_t lanes) {
  const double stride = x.stride();
  if (lanes >= kBankQuads || stride < 2 || stride > x.in_size())
    return {0, int64_t{1} << 32, 0x1p-32, Divisor::of(1)};
  const double origin = x.origin() - left + 0x1p-16;
  const int64_t start = std::llround((origin - std::ceil(origin / stride) * stride) * 0x1p32);
  const int64_t hop = std::llround(stride * 0x1p32);
  int64_t pitch = ceil_div(hop, int64_t{1} << 32);
  while (lanes % common_alignment(kBankQuads, {pitch}) != 0) ++pitch;
  return {std::min<int64_t>(start, 0), hop, 1.0 / hop, Divisor::of(pitch)};
}

// No fewer than the slots from the first of `pixels` neighbours to the last.
int64_t slots_spanned(const Cells& cells, int64_t pixels) {
  const int64_t crossings = ceil_div((pixels - 1) << 32, cells.stride);
  return pixels + crossings * cells.pitch.value - (crossings * cells.stride >> 32);
}

int32_t quads_spanned(const Cells& cells, const Axis& x) {
  return static_cast<int32_t>(ceil_div(slots_spanned(cells, x.taps), 4));
}

// A warp's part of the line.
int32_t stretch_bytes(const Job& job, int32_t size, const Steps& steps) {
  return kWarp * values_per_thread(steps.depth, is_wide(job.y)) * size;
}

// A way to cut up the job.
struct Block {
  ColumnsFirstShape shape;
  LineShape line;
  Steps steps;
  CellTables cells;
  int32_t shared_bytes;
  int64_t strips;  // in all slices
  double cost;
};

// Lays out the shared memory of a block with this many columns. False if it does not fit.
bool lay_out(Block& block, const Axis& x, int32_t columns) {
  ColumnsFirstShape& shape = block.shape;
  const CellTables& tables = block.cells;
  shape.columns = even_share(x.out_size(), columns);
  shape.runs = SmallDivisor::of(ceil_div(shape.columns, 1 << shape.run_bits));
  const int32_t pixels = block.line.pixels = static_cast<int32_t>(x.span(shape.columns));
  // Every window is read to the full width. An odd count sets the lanes apart in the banks.
  const int32_t starts = pixels == x.in_size() ? pixels : pixels - x.taps + 1;
  shape.lane_slots =
      static_cast<int32_t>(slots_spanned(tables.cells, starts) + 4 * tables.quads) | 1;
  const int64_t lanes = int64_t{shape.planes} * shape.lanes.value;
  const int64_t slots = lanes * shape.lane_slots * sizeof(Quad);
  const int64_t weights = int64_t{tables.quads} * shape.columns * sizeof(Quad);
  const int64_t items = (lanes * shape.runs.value << shape.run_bits) * sizeof(RowItem);
  const int64_t all = slots + weights + shape.warps * block.steps.ring_bytes + items;
  if (all > kMaxSharedBytes) return false;
  shape.weights_at = static_cast<int32_t>(slots);
  shape.rings_at = static_cast<int32_t>(slots + weights);
  shape.items_at = static_cast<int32_t>(all - items);
  block.shared_bytes = static_cast<int32_t>(all);
  return true;
}

int32_t resident_blocks(const Job& job, const Block& block, GpuShare gpu) {
  const int32_t warps = resident_warps(block.steps.depth, is_wide(job.y));
  return gpu.resident(block.shared_bytes, warps / block.shape.warps);
}

// All of a block that follows from its lanes.
std::optional<Block> open_block(const Job& job, int32_t size, Steps steps, Window read,
                                int32_t lanes) {
  const std::optional<LineShape> line = lay_out_pixels(job, size, lanes);
  if (!line) return std::nullopt;
  Block block{{}, *line, steps, {}, 0, 0, 0};
  block.line.left = read.first;
  lay_out_ring(block.steps, size, stretch_bytes(job, size, steps) + round_up(line->shift, kChunk));
  CellTables& tables = block.cells;
  tables.cells = choose_cells(job.x, read.first, lanes);
  tables.quads = quads_spanned(tables.cells, job.x);
  tables.pixels = read.count;
  const int32_t run = lanes >= kBankQuads
                          ? 1
                          : kBankQuads / common_alignment(kBankQuads, {tables.cells.pitch.value});
  block.shape.run_bits = std::countr_zero(static_cast<uint32_t>(run));
  block.shape.lanes = SmallDivisor::of(lanes);
  return block;
}

// Gives a block as many columns as its warps and planes allow, and prices it. False if none fits.
bool widen(Block& block, const Job& job, int32_t size, GpuShare gpu) {
  const Axis& x = job.x;
  const LineShape& line = block.line;
  const int32_t warps = block.shape.warps, planes = block.shape.planes;
  const int32_t room = warps * stretch_bytes(job, size, block.steps) / planes;
  const auto fits = [&](int32_t columns) {
    return slice_pitch(job, size, line, x.span(columns)) - (planes == 1 ? line.shift : 0) <= room;
  };
  int32_t columns = std::min(x.out_size(), kMaxColumns);
  if (!fits(columns)) {
    const double guess =
        (1.0 * room / line.pixel_pitch.value - x.taps) / std::max(x.stride(), 1e-3) + 1;
    columns = static_cast<int32_t>(clamp(guess, 1.0, 1.0 * columns));
    while (columns > 0 && !fits(columns)) columns -= 1 + columns / 64;
  }
  while (columns > 0 && !lay_out(block, x, columns)) columns = columns * 3 / 4;
  if (columns == 0) return false;

  // The warps in all, with tolls for slices of a few bytes, and for leaving
  // a multiprocessor few warps to choose from.
  block.strips =
      int64_t{ceil_div(x.out_size(), block.shape.columns)} * ceil_div(line.all_slices, planes);
  const double narrow = line.skip > 0 ? 1 + 8.0 / (line.lanes.value * size) : 1;
  block.cost = 1.0 * block.strips * warps * narrow /
               std::sqrt(std::sqrt(resident_blocks(job, block, gpu) * warps));
  return block.strips <= INT32_MAX;
}

// Tries a few numbers of warps and planes. Planes share a block's weights, but each has its margin.
void keep_cheapest(Block block, const Job& job, const Store& store, GpuShare gpu,
                   std::optional<Block>& best) {
  const int32_t size = element_size(store.from);
  const int64_t whole = slice_pitch(job, size, block.line, job.x.span(job.x.out_size()));
  for (const int32_t warps : {1, 2, 3, 4, 5, 6, 8}) {
    // Only blocks of one size share a launch, so a batch's jobs keep to a usual one if they can.
    if (!gpu.alone && (warps < kBatchWarps || (best && best->shape.warps < warps))) continue;
    const int64_t most =
        std::min<int64_t>(warps * stretch_bytes(job, size, block.steps) / whole, kWarp);
    for (const int32_t planes : {1, 2, 4, most > 2 ? static_cast<int32_t>(most) : 0}) {
      if (planes < 1 || planes > block.line.all_slices ||
          !outputs_are_near(job, store, block.line, planes))
        continue;
      block.shape.warps = warps;
      block.shape.planes = planes;
      if (widen(block, job, size, gpu) && (!best || block.cost < best->cost)) best = block;
    }
  }
}

// `at_once` bands fill the GPU. More end more evenly, but neighbours read some of the same
// rows, which over tall windows costs more than that gains.
Bands choose_bands(const Axis& y, double at_once, bool alone) {
  if (!alone) return plan_bands(y.out_size(), bands_in_batch(y.out_size(), at_once), kEven);
  const double read_again = (overlap(y) - 1) * at_once / y.out_size(), whole = std::floor(at_once);
  const bool one_wave = read_again > 0.04 && whole > 0.7 * at_once;
  return one_wave ? plan_bands(y.out_size(), whole, kEven)
                  : plan_bands(y.out_size(), kWaves * at_once, kTapered);
}

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare gpu, Task& any) {
  const Store& store = call.request.store;
  const Axis& y = given.y;
  const bool listed = y.picks() || has_gaps(y) || overlap(y) > kMaxDepth;
  if (!is_streamable(given, store) || (listed && y.taps > kMaxListedTaps)) return std::nullopt;
  const Job job = without_flips(given, store);
  const int32_t size = element_size(store.from);
  const Steps steps = plan_steps(job, size, true, listed, listed ? 2 : round_up(overlap(y), 2));
  const Window read = extent_read(job.x);
  std::optional<Block> best;
  for (int32_t most = kMaxLanes, lanes = 0; most >= kChunk / size; most /= 2) {
    if (slice_lanes(job, size, most) == lanes) continue;
    lanes = slice_lanes(job, size, most);
    if (const auto block = open_block(job, size, steps, read, lanes))
      keep_cheapest(*block, job, store, gpu, best);
  }
  if (!best) return std::nullopt;

  ColumnsFirstShape& shape = best->shape;
  const double resident = resident_blocks(job, *best, gpu) * gpu.multiprocessors;
  shape.bands = choose_bands(job.y, resident / best->strips, gpu.alone);
  shape.strips = Divisor::of(ceil_div(job.x.out_size(), shape.columns));
  shape.plane_groups = Divisor::of(ceil_div(best->line.all_slices, shape.planes));
  best->line.slice_pitch = Divisor::of(slice_pitch(job, size, best->line, best->line.pixels));
  auto& task = any.as<ColumnsFirstTask>();
  start_task(task, job, call.request, TableFormat::kColumnsFirst, best->line, best->steps);
  task.cells = best->cells;
  task.shape = shape;
  return Grid{best->strips * shape.bands.count, best->shared_bytes,
              shape.warps << 4 | steps.depth << 1 | is_wide(job.y)};
}

bool can(const Job& job, const Call& call) {
  return is_float32_image(job, call) && !sums_along_rows_first(job, call.request.store);
}

}  // namespace

const Family kColumnsFirst{"cuda.columns_first", can, plan, TVR_LAUNCHER(launch_columns_first),
                           kFloatTables};

}  // namespace tvr::cuda
