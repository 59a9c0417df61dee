// The shapes of the kernels that read straight from global memory.
#include "cuda/shapes.h"

#include <algorithm>

namespace tvr::cuda {
namespace {

bool is_plain_pick(const Axis& axis) {
  return axis.rounding == TVR_FLOOR && axis.pick(0) >= 0 && axis.pick(axis.out_size() - 1) >= 0;
}

// The threads side by side in a block, for lines that need `threads`. The widest choice that keeps
// nearly the most of them busy.
int32_t threads_across(int32_t threads) {
  const auto busy = [&](int32_t across) {
    return 1.0 * threads / ceil_div(threads, across) * (kGatherThreads / across);
  };
  int32_t best = std::min(threads, kGatherThreads);
  for (int32_t across = kGatherThreads / 2; across >= kWarp; across /= 2) {
    if (across < threads && busy(across) > 1.07 * busy(best)) best = across;
  }
  return best;
}

// Memory that is mostly written to is faster if it is read in bursts. So where an image grows and
// the blocks pass through the source in order, each asks for its share at once.
void plan_prefetch(const Job& job, int64_t size, bool in_order, int64_t blocks,
                   GatherShape& shape) {
  const int64_t elements = elements_spanned(job);
  const int64_t begin = round_up(address_of(job.src), kChunk),
                end = address_of(job.src) + elements * size;
  const bool pays = in_order && !job.y.flip && elements <= output_count(job) && begin < end;
  shape.prefetch = reinterpret_cast<const char*>(begin);
  shape.prefetch_bytes = pays ? static_cast<int32_t>((end - begin) / blocks / kChunk * kChunk) : 0;
}

}  // namespace

Grid shape_gather(Task& task, const Store& store, double few_units) {
  using enum GatherKind;
  const Job& job = task.job;
  const int64_t size = element_size(store.from), width = job.x.out_size();
  const bool whole_pixels =
      job.src.c == 1 && job.dst.c == 1 && width * job.channels * size <= INT32_MAX;
  const int32_t lanes = whole_pixels ? job.channels : 1, slices = job.channels / lanes;
  const int32_t src_alignment = slice_alignment(job, job.src, size, lanes, job.src.y);
  const int32_t dst_alignment = slice_alignment(job, job.dst, size, lanes, job.dst.y);

  GatherShape& shape = task.gather;
  shape.unit = common_alignment(dst_alignment,
                                {src_alignment, job.src.x * size, job.dst.x * size, lanes * size});
  const int64_t units = lanes * size / shape.unit;
  shape.line_units = static_cast<int32_t>(width * units);
  shape.all_lines = int64_t{job.images} * slices * job.y.out_size();
  shape.plain = is_plain_pick(job.y) && is_plain_pick(job.x);

  const int32_t pack = gather_count(kPacked, shape.unit);
  const bool far = std::max(job.src.x * job.x.in_size(), job.dst.x * width) > INT32_MAX / size;
  const bool few = 1.0 * shape.all_lines * shape.line_units < few_units;
  const bool packs =
      job.dst.x == lanes && shape.line_units % pack == 0 && dst_alignment >= pack * shape.unit;
  // Up to a stride of 4/3, four outputs come from five neighbouring bytes.
  const bool words = shape.plain && job.src.x * size == 1 && job.x.stride() < 1.34 &&
                     src_alignment >= 4 && job.x.in_size() % 4 == 0;
  shape.kind = far || few || pack == 1     ? kSingle
               : packs                     ? (words ? kWords : kPacked)
               : shape.line_units >= kWarp ? kSpread
                                           : kSingle;

  const int32_t threads = ceil_div(shape.line_units, gather_count(shape.kind, shape.unit));
  const int32_t across = threads_across(threads), tiles_across = ceil_div(threads, across);
  shape.lines = kGatherThreads / across * gather_lines(shape.unit);
  shape.units = Divisor::of(units);
  shape.threads_across = Divisor::of(across);
  shape.tiles_across = Divisor::of(tiles_across);
  shape.height = Divisor::of(job.y.out_size());
  shape.slices = Divisor::of(slices);
  const int64_t blocks = tiles_across * ceil_div(shape.all_lines, shape.lines);
  plan_prefetch(job, size, slices == 1 || job.src.c > job.src.y, blocks, shape);
  return {blocks, static_cast<int32_t>(shape.lines * sizeof(GatherLine)),
          shape.unit << 3 | static_cast<int>(shape.kind) << 1 | shape.plain};
}

Grid shape_direct(Task& task, DirectKind kind) {
  const Job& job = task.job;
  const int32_t width = job.x.out_size(), height = job.y.out_size();
  DirectShape& shape = task.direct;
  shape.all_planes = int64_t{job.images} * job.channels;
  shape.lanes_first = job.dst.c < job.dst.x && job.channels > 1;

  // The batch that wastes the fewest loads beyond the windows, and turns of the loops.
  const auto loads = [&](int32_t n) {
    return (round_up(int64_t{job.y.taps}, n) + 1.0) * (round_up(int64_t{job.x.taps}, n) + 1.0) *
           (1 + 1.0 / n);
  };
  const auto fewer_loads = [&](int32_t a, int32_t b) { return loads(a) < loads(b); };
  shape.batch = is_wide(job.y) || is_wide(job.x) ? 0 : std::min({2, 3, 4}, fewer_loads);

  const int32_t outputs = kind == DirectKind::kTeam ? 1 : 2 * kThreads;
  const int32_t lanes = shape.lanes_first ? even_share(job.channels, std::min(outputs, kWarp)) : 1;
  // A block that writes its own tables is quickest if its tile is square.
  const int32_t side = kind == DirectKind::kOwnTables ? kWarp / 2 : kWarp;
  const int32_t columns = even_share(width, clamp(outputs / lanes, 1, side));
  const int32_t rows = even_share(height, clamp(outputs / lanes / columns, 1, side));
  const auto planes = static_cast<int32_t>(
      clamp<int64_t>(outputs / (lanes * columns * rows) * lanes, 1, shape.all_planes));
  shape.columns = SmallDivisor::of(columns);
  shape.rows = SmallDivisor::of(rows);
  shape.planes = SmallDivisor::of(planes);
  shape.tiles_across = Divisor::of(ceil_div(width, columns));
  shape.tiles_down = Divisor::of(ceil_div(height, rows));
  shape.channels = Divisor::of(job.channels);
  const int64_t slots = rows * window_slots(job.y.taps) + columns * window_slots(job.x.taps);
  return {int64_t{shape.tiles_across.value} * shape.tiles_down.value *
              ceil_div(shape.all_planes, planes),
          kind == DirectKind::kOwnTables ? static_cast<int32_t>(slots * sizeof(double)) : 0};
}

}  // namespace tvr::cuda
