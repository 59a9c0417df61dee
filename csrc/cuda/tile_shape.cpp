// The size and shape of the tile kernel's tiles.
#include <algorithm>
#include <bit>

#include "cuda/shapes.h"

namespace tvr::cuda {
namespace {

// Unless its windows are very tall, a tile leaves room for four blocks on a large GPU.
constexpr int32_t kSharedBytes = kTileSlotBytes * 3 / 2;
constexpr int32_t kColumnTableBytes = 8 * 1024;

// In one pass. It also keeps the work items within a SmallDivisor's reach.
constexpr int32_t kMaxTileOutputs = 1 << 15;

// More passes would share a block's set-up further, but leave the end of the launch half idle.
constexpr int32_t kMaxPasses = 2;

// A pixel with more channels is cut into slices.
constexpr int32_t kMaxLanes = 32;

int32_t even_share(int32_t total, int32_t at_most) {
  return ceil_div(total, ceil_div(total, at_most));
}

// Decides what a tile's row holds. False if the source's rows are not runs of nearby values.
bool choose_lanes(Task& task, const Store& store) {
  const Job& job = task.job;
  const int32_t size = element_size(store.from), vector = kVectorValues;
  const int32_t together = job.src.c == 1 && job.src.x >= job.channels ? job.channels : 1;
  TileShape& shape = task.tile;
  shape.segmented = together > kMaxLanes || (together >= vector && job.src.x > 2 * together);
  int32_t lanes = together;
  if (shape.segmented) {
    shape.pixel_pitch = round_up(even_share(together, kMaxLanes), vector);
    lanes = std::min(shape.pixel_pitch, together);
  } else if (job.src.x <= 4 * together) {
    shape.pixel_pitch = static_cast<int32_t>(job.src.x);
  } else {
    return false;
  }
  const Slices& slices = task.slices = make_slices(job, lanes, store);
  shape.grain = common_alignment(
      vector * size, {job.src.y * size, slices.count > 1 ? slices.src_stride * size : 0,
                      shape.segmented ? (job.src.x | (slices.images > 1 ? job.src.n : 0)) * size |
                                            address_of(job.src)
                                      : 0});
  return true;
}

// False if a stride within a slice needs more than 32 bits. One between slices is then left 0.
bool set_strides(Task& task, const Store& store) {
  const Job& job = task.job;
  const auto bytes = [](int64_t stride, tvr_dtype dtype) {
    const int64_t all = stride * element_size(dtype);
    return all <= UINT32_MAX ? static_cast<uint32_t>(all) : 0;
  };
  TileShape& shape = task.tile;
  shape.src_row = bytes(job.src.y, store.from);
  shape.src_pixel = bytes(job.src.x, store.from);
  shape.src_plane = bytes(task.slices.src_stride, store.from);
  shape.dst_size = element_size(store.to);
  shape.dst_row = bytes(job.dst.y, store.to);
  shape.dst_pixel = bytes(job.dst.x, store.to);
  shape.dst_lane = bytes(task.slices.lanes > 1 ? job.dst.c : 1, store.to);
  shape.dst_plane = bytes(task.slices.dst_stride, store.to);
  return shape.src_row && shape.src_pixel && shape.dst_row && shape.dst_pixel && shape.dst_lane;
}

}  // namespace

std::optional<Grid> shape_tile(Task& task, const Store& store, double multiprocessors) {
  if (!choose_lanes(task, store) || !set_strides(task, store)) return std::nullopt;
  const Job& job = task.job;
  const Slices& slices = task.slices;
  TileShape& shape = task.tile;
  const int32_t size = element_size(store.from), vector = kVectorValues;
  const int32_t width = job.x.out_size(), all_groups = ceil_div(job.y.out_size(), kGroup);
  const int64_t row_record = row_record_bytes(task.tables.capacity, sizeof(float));
  const int64_t column_record = column_record_slots(job.x.taps) * sizeof(float);

  // The values in a row of a tile of n columns. Loads start up to a grain early, to be aligned.
  const int32_t early = shape.segmented || shape.grain < 4 ? 0 : shape.grain / size - 1;
  const auto span = [&](int32_t n) {
    return round_up(job.x.span(n) * shape.pixel_pitch + early, vector);
  };
  const auto table_bytes = [&](int32_t n) { return round_up(n * column_record, 16) + 16; };
  const int32_t limit =
      row_record > (kSharedBytes - kTileSlotBytes) / 2 ? kMaxSharedBytes : kSharedBytes;
  const auto tables_fit = [&](int32_t n, int64_t groups) {
    return kTileSlotBytes + groups * row_record + table_bytes(n) <= limit;
  };
  if (span(1) > kTileValues || !tables_fit(1, 1)) return std::nullopt;

  // Across: rows of a quarter of the tile's values, or longer if the windows' overlap between
  // neighbouring tiles would waste more than an eighth.
  int64_t row_values = kTileValues / 4;
  while (row_values < kTileValues && row_values < 8 * span(1)) row_values *= 2;
  int32_t columns = 1;
  for (int32_t step = 1024; step > 0; step /= 2) {
    const int32_t n = columns + step;
    if (n <= width && span(n) <= row_values && n * column_record <= kColumnTableBytes &&
        n * slices.lanes * kGroup * kGroup <= kMaxTileOutputs && tables_fit(n, 1)) {
      columns = n;
    }
  }
  // Tiles that start on whole 32-byte sectors of the output need not share them.
  const int32_t tiles_across = ceil_div(width, columns);
  const int32_t sector = 32 / common_alignment(32, {job.dst.x * element_size(store.to)});
  columns = std::min(columns, round_up(ceil_div(width, tiles_across), sector));

  // Down: as many row groups as fit, from several slices if they are small, but no more than leaves
  // enough blocks.
  const int64_t all_lines = int64_t{slices.images} * slices.count * all_groups;
  const int64_t share =
      static_cast<int64_t>(std::max(all_lines * tiles_across / (8 * multiprocessors), 1.0));
  int32_t fit = static_cast<int32_t>(clamp<int64_t>(kTileValues / span(columns), 1, share));
  fit = clamp(kMaxTileOutputs / kGroup / (columns * slices.lanes), 1, fit);
  while (fit > 1 && !tables_fit(columns, std::min(fit, all_groups))) --fit;

  // Longer runs share the cost of a column's weights, while there is work for most threads.
  int32_t run = is_wide(job.x) ? 1 : 4;
  while (run > 1 &&
         (run > std::min(fit, all_groups) || fit / run * columns * slices.lanes < kThreads / 2)) {
    run /= 2;
  }
  const int32_t runs = even_share(ceil_div(all_groups, run), fit / run), groups = runs * run;
  const bool one_plane =
      groups < all_groups || shape.segmented || !shape.src_plane || !shape.dst_plane;
  shape.planes = one_plane ? 1 : even_share(slices.count, fit / groups);
  int32_t passes = static_cast<int32_t>(clamp<int64_t>(share / groups, 1, kMaxPasses));
  while (passes > 1 && !tables_fit(columns, groups * passes)) --passes;
  shape.passes = even_share(ceil_div(all_groups, groups), passes);
  const int32_t listed = std::min(groups * shape.passes, all_groups);

  shape.src_end = end_of_source(job, size);
  shape.columns = columns;
  shape.pitch = slot_of(static_cast<int32_t>(span(columns)));
  shape.height = job.y.out_size();
  shape.width = width;
  shape.run_bits = std::countr_zero(static_cast<uint32_t>(run));
  shape.wide_rows = is_wide(job.y);
  shape.wide_columns = is_wide(job.x);
  shape.row_record = static_cast<int32_t>(row_record);
  shape.column_record = static_cast<int32_t>(column_record);
  shape.columns_at = kTileSlotBytes + listed * shape.row_record;
  shape.lanes_first = job.dst.c < job.dst.x;
  shape.tiles_across = Divisor::of(tiles_across);
  shape.tiles_down = Divisor::of(ceil_div(all_groups, groups * shape.passes));
  shape.plane_tiles = Divisor::of(ceil_div(slices.count, shape.planes));
  shape.vectors = SmallDivisor::of(span(columns) / vector);
  shape.groups = SmallDivisor::of(groups);
  shape.pixel_vectors = SmallDivisor::of(ceil_div(shape.pixel_pitch, vector));
  shape.inner = SmallDivisor::of(shape.lanes_first ? slices.lanes : columns);
  shape.outer = SmallDivisor::of(shape.lanes_first ? columns : slices.lanes);
  shape.runs = SmallDivisor::of(runs);
  if (store.from == TVR_UINT8 || store.from == TVR_UINT16) {
    task.row_gain = kFirstGain;
    task.column_gain = kSecondGain;
  }
  return Grid{
      int64_t{tiles_across} * shape.tiles_down.value * shape.plane_tiles.value * slices.images,
      static_cast<int32_t>(shape.columns_at + table_bytes(columns))};
}

}  // namespace tvr::cuda
