// Which jobs the tile kernel can take, and the shape of its tiles.
#include "cuda/floating/plan.h"

#include <algorithm>
#include <bit>

#include "cuda/families/tile/task.h"

namespace tvr::cuda {
namespace {

// Of a block. The bytes leave room for kResident on a multiprocessor, and for its cache.
constexpr int32_t kMaxPlanes = 128, kUsualItems = 1024, kTileBytes = 36 * 1024, kResident = 4;

// Each block pays for its weights, so there are few: this many keep a multiprocessor busy, and this
// many waves of them end evenly enough.
constexpr double kBusyBlocks = 2, kTileWaves = 4;

// A tile: outputs along each axis, and Quads of planes.
struct Extent {
  int32_t first, second, quads;
};

// The lines across the first axis that `outputs` neighbours on the second read.
int64_t lines_read(const Axis& second, int32_t outputs) {
  return std::min(second.span(outputs), int64_t{outputs} * second.taps);
}

// Odd pitches put neighbours in different banks, whichever way threads are dealt out.
int64_t quads_of_sums(const Axis& second, Extent tile) {
  return lines_read(second, tile.second) * (tile.first | 1) | 1;
}

int64_t window_bytes(const Axis& axis, int32_t outputs) {
  return round_up(outputs * window_slots(axis.taps) * int64_t{sizeof(float)}, kChunk);
}

int64_t tile_bytes(const Axis& first, const Axis& second, Extent tile) {
  return window_bytes(first, tile.first) + window_bytes(second, tile.second) +
         tile.quads * quads_of_sums(second, tile) * sizeof(Quad);
}

// Whether a pixel's channels lie side by side, and are more than one thread takes.
bool is_deep(const Job& job, const View& view) {
  return job.channels > kQuadPlanes &&
         std::abs(view.c) < std::min(std::abs(view.x), std::abs(view.y));
}

// For each block. They may be twice the usual number, if that spares the GPU a second wave.
int32_t share_of_items(double all, GpuShare gpu) {
  const double waves = all / (kUsualItems * kResident * gpu.multiprocessors);
  const double most = gpu.alone && waves > 1 && waves <= 2 ? 2 * kUsualItems : kUsualItems;
  const double share = all / (kBusyBlocks * gpu.multiprocessors);
  return static_cast<int32_t>(clamp(share, 1.0 * kThreads, most));
}

// About `items` in all, fewer if shared memory is short.
Extent choose_extent(const Job& job, bool rows_first, int32_t items, int64_t all_quads) {
  const Axis &first = rows_first ? job.x : job.y, &second = rows_first ? job.y : job.x;
  const bool deep = is_deep(job, job.src) || is_deep(job, job.dst);
  const int32_t lanes = deep ? even_share(ceil_div(job.channels, kQuadPlanes), 8) : 1;
  const int32_t pixels = items / lanes;
  const int32_t columns =
      even_share(job.x.out_size(), 1 << std::bit_width(static_cast<uint32_t>(pixels)) / 2);
  const int32_t rows = even_share(job.y.out_size(), pixels / columns);
  Extent tile{rows_first ? columns : rows, rows_first ? rows : columns, lanes};
  while (tile_bytes(first, second, tile) > kTileBytes &&
         tile.first * tile.second * tile.quads > 1) {
    // Neighbours along the second axis read some of the same lines, so that one stays longer.
    if (tile.quads > std::max(tile.first, tile.second)) {
      tile.quads = ceil_div(tile.quads, 2);
    } else if (tile.first >= tile.second) {
      tile.first = even_share(first.out_size(), ceil_div(tile.first, 2));
    } else {
      tile.second = even_share(second.out_size(), ceil_div(tile.second, 2));
    }
  }
  const int64_t more =
      std::min({int64_t{items} / (tile.first * tile.second * tile.quads),
                kTileBytes / tile_bytes(first, second, tile), all_quads / tile.quads,
                int64_t{kMaxPlanes} / kQuadPlanes / tile.quads});
  tile.quads *= static_cast<int32_t>(std::max<int64_t>(more, 1));
  return tile;
}

TileOrder order_for(const Job& job, const View& view, bool rows_first, Extent items) {
  const bool first_faster = rows_first == (std::abs(view.x) <= std::abs(view.y));
  return {is_deep(job, view),
          first_faster,
          SmallDivisor::of(items.quads),
          SmallDivisor::of(first_faster ? items.first : items.second),
          SmallDivisor::of(first_faster ? items.second : items.first),
          items.first * items.second * items.quads};
}

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare gpu, Task& any) {
  const Job job = without_flips(given, call.request.store);
  const bool rows_first = sums_along_rows_first(job, call.request.store);
  const Axis &first = rows_first ? job.x : job.y, &second = rows_first ? job.y : job.x;
  const int64_t all_planes = int64_t{job.images} * job.channels;
  const int64_t all_quads = ceil_div(all_planes, kQuadPlanes);
  const int32_t items = share_of_items(1.0 * all_quads * first.out_size() * second.out_size(), gpu);
  const Extent tile = choose_extent(job, rows_first, items, all_quads);

  const int64_t size = element_size(call.request.store.from);
  const int64_t first_stride = (rows_first ? job.src.x : job.src.y) * size,
                second_stride = (rows_first ? job.src.y : job.src.x) * size;
  const double reach =
      1.0 * first.span(tile.first) * first_stride + 1.0 * second.span(tile.second) * second_stride;
  if (reach > INT32_MAX) return std::nullopt;

  const auto lines = static_cast<int32_t>(lines_read(second, tile.second));
  start_task(any.as<TileTask>(), job, call.request, TableFormat::kNone);
  TileShape& shape = any.as<TileTask>().shape;
  shape.all_planes = all_planes;
  shape.first = {tile.first, static_cast<int32_t>(first_stride),
                 Divisor::of(ceil_div(first.out_size(), tile.first))};
  shape.second = {tile.second, static_cast<int32_t>(second_stride),
                  Divisor::of(ceil_div(second.out_size(), tile.second))};
  shape.rows_first = rows_first;
  shape.listed = lines < second.span(tile.second);
  shape.line_pitch = (tile.first | 1) * sizeof(Quad);
  shape.quad_pitch = static_cast<int32_t>(quads_of_sums(second, tile) * sizeof(Quad));
  shape.reading = order_for(job, job.src, rows_first, {tile.first, lines, tile.quads});
  shape.writing = order_for(job, job.dst, rows_first, tile);
  shape.second_taps = SmallDivisor::of(second.taps);
  shape.channels = Divisor::of(job.channels);

  // Where there are blocks to spare, each uses its weights on more planes.
  const int64_t tiles = int64_t{shape.first.tiles.value} * shape.second.tiles.value;
  const int64_t sets = ceil_div(all_quads, tile.quads);
  const int32_t most_rounds = kMaxPlanes / kQuadPlanes / tile.quads;
  const double blocks = kBusyBlocks * gpu.multiprocessors;
  const double rounds = clamp(1.0 * tiles * sets / (kTileWaves * blocks), 1.0, 1.0 * most_rounds);
  shape.rounds = static_cast<int32_t>(ceil_div(sets, ceil_div(sets, static_cast<int64_t>(rounds))));
  shape.first_windows_at = shape.rounds * tile.quads * kQuadPlanes * sizeof(TilePlane);
  shape.second_windows_at =
      shape.first_windows_at + static_cast<int32_t>(window_bytes(first, tile.first));
  shape.sums_at = shape.second_windows_at + static_cast<int32_t>(window_bytes(second, tile.second));
  return Grid{tiles * ceil_div(sets, shape.rounds), shape.sums_at + tile.quads * shape.quad_pitch};
}

bool can(const Job& job, const Call& call) {
  return is_float32_image(job, call) && has_own_totals(job);
}

}  // namespace

const Family kTile{"cuda.tile", can, plan, TVR_LAUNCHER(launch_tile)};

}  // namespace tvr::cuda
