// Which jobs the rows_first kernel can take, and how it cuts them into strips and bands.
#include <algorithm>
#include <bit>
#include <numeric>

#include "cuda/families/rows_first/task.h"
#include "cuda/floating/stream.h"

namespace tvr::cuda {
namespace {

// Bounds the weights that a gathering warp keeps in shared memory.
constexpr int32_t kMaxGatheredRows = 64;

constexpr int32_t kMaxLanes = 128;

// A block is one warp, and starts up sooner than other kernels' do.
constexpr double kWarpWaves = 1.3 * kWaves;

// Where the height shrinks, a window of more taps is worth it only for a cubic filter of bytes.
constexpr int32_t kNarrow = 8;

// What a job asks of a variant.
struct Need {
  bool scatters;
  int32_t taps, depth;

  explicit Need(const Job& job) : taps(box_taps(job.x)) {
    const int32_t rows = box_taps(job.y), sums = overlap(job.y);
    scatters = !job.y.picks() && !has_gaps(job.y) && sums < rows;
    depth = scatters ? sums : rows;
  }

  // The first variant in [begin, end) that is large enough.
  std::optional<int> first_among(int begin, int end) const {
    if (scatters && taps > kNarrow && depth <= 2) return std::nullopt;
    for (int index = begin; index < end; ++index) {
      const RowsFirstVariant& variant = kRowsFirstVariants[index];
      if (variant.scatters == scatters && variant.taps >= taps && variant.depth >= depth)
        return index;
    }
    return std::nullopt;
  }

  // The cheapest for any layout of elements of this size.
  std::optional<int> cheapest(int32_t size) const { return first_among(0, variant_count(size)); }
};

// Triples are quicker over a wide window, where a load for each byte would choke shared memory. And
// they give a batch one loop whatever its ratios, where several would not fit the instruction
// cache.
int choose_variant(const Job& job, const Store& store, bool alone) {
  const Need need(job);
  const int usual = need.cheapest(element_size(store.from)).value();
  const RowsFirstVariant& variant = kRowsFirstVariants[usual];
  const bool can = store.from == TVR_UINT8 && job.channels == 3 && job.src.c == 1 &&
                   job.src.x == 3 && !job.is_fixed_point() && variant.scatters &&
                   variant.depth <= 4;
  const bool pays = variant.taps > kNarrow || !alone;
  return can && pays ? need.first_among(kFirstOfTriples, kRowsFirstVariantCount).value() : usual;
}

// Whether each pixel's lanes are whole aligned words, on both sides.
bool moves_words(const Job& job, int32_t size, int32_t lanes) {
  const int32_t word = 4 / size;
  const auto aligned = [&](const View& view) {
    return view.c == 1 && view.x % word == 0 &&
           slice_alignment(job, view, size, lanes, view.y) >= 4;
  };
  return word > 1 && lanes % word == 0 && aligned(job.src) && aligned(job.dst);
}

// The neighbouring values that a thread takes and stores together. A warp's loads then lie that
// much further apart, and beyond 128 bytes they would collide in the banks.
int32_t store_pack(const Job& job, const Store& store, int32_t lanes, int32_t columns) {
  const int32_t size = element_size(store.from);
  if (store.converts() || job.dst.x != lanes || (lanes > 1 && job.dst.c != 1)) return 1;
  const int32_t bytes = std::min(slice_alignment(job, job.dst, size, lanes, job.dst.y), 4);
  int32_t pack = common_alignment(bytes / size, {columns, int64_t{lanes} * job.x.out_size()});
  while (pack > 1 && pack * size * job.x.stride() > 4) pack /= 2;
  return pack;
}

// The most bytes that a strip of `values` reads of a line, in whole chunks.
int64_t stretch_bytes(const Axis& x, const LineShape& line, int32_t values, bool runs_on) {
  const int32_t lanes = line.lanes.value, width = x.out_size();
  const int64_t pixel = line.pixel_pitch.value, slice = line.slice_pitch.value;
  const int32_t hops = values % lanes == 0 ? values / lanes - 1 : ceil_div(values - 1, lanes);
  int64_t bytes = x.span(std::min(hops + 1, width)) * pixel;
  if (runs_on) {  // whole slices, and a rest that may be split between two more
    const int32_t rest = hops % width;
    const int64_t halves = std::min<int64_t>(2 * x.span(rest / 2 + 1) + 2, 2 * line.pixels);
    const int64_t split = rest > 0 ? slice + (halves - line.pixels) * pixel : 0;
    bytes = hops / width * slice + std::max(x.span(rest + 1) * pixel, split) + kChunk - 1;
  }
  return round_up(bytes + kChunk - 1 + line.shift, kChunk);
}

bool can(const Job& job, const Call& call) {
  if (job.has_two_taps()) return false;
  if (!job.is_fixed_point())
    return is_float32_image(job, call) && sums_along_rows_first(job, call.request.store);
  // The fixed-point passes, where their order suits and the results are bytes.
  return (job.first_pass == Pass::kHorizontal || job.x.picks()) && !call.request.store.converts() &&
         Need(job).cheapest(1);
}

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare gpu, Task& any) {
  const Store& store = call.request.store;
  Job job = without_flips(given, store);
  const int32_t size = element_size(store.from), index = choose_variant(given, store, gpu.alone);
  const RowsFirstVariant variant = kRowsFirstVariants[index];
  const bool triples = index >= kFirstOfTriples;
  Axis& x = job.x;
  x.taps = triples ? std::max(box_taps(x), kLeastTriples) : variant.taps;
  if (!is_streamable(given, store) || x.taps > x.in_size()) return std::nullopt;
  // Slices of many channels are as deep as leaves the ring room for two windows.
  const int32_t room = sweeps_per_row(size) * kSweep;
  int32_t most_lanes = kMaxLanes;
  while (most_lanes * size > kChunk && x.span(2) * (most_lanes * size + 2 * kChunk) > room) {
    most_lanes /= 2;
  }
  const int32_t lanes = slice_lanes(job, size, most_lanes);
  std::optional<LineShape> line = lay_out_pixels(job, size, lanes);
  const int64_t row_values = int64_t{x.out_size()} * lanes;
  if (!line || row_values > INT32_MAX / 2) return std::nullopt;
  line->left = x.padded_first(x.window(0));
  line->pixels = x.padded_first(x.window(x.out_size() - 1)) + x.taps - line->left;
  line->slice_pitch = Divisor::of(slice_pitch(job, size, *line, line->pixels));

  if (!outputs_are_near(job, store, *line, 1)) return std::nullopt;

  // Across: the longest strips that the ring holds. They run on from slice to slice if that makes
  // for clearly fewer.
  const bool words = !store.converts() && gpu.alone && moves_words(job, size, lanes);
  const int32_t word = triples ? 3 : (words ? 4 / size : 1);
  const int32_t columns = columns_per_thread(variant, size, word, store.converts());
  const int32_t pack = word > 1 ? word : store_pack(job, store, lanes, columns);
  const bool whole_warps =
      lanes <= 4 && stretch_bytes(x, *line, triples ? 3 * kWarp : kWarp, false) <= room;
  const int32_t grain = whole_warps ? (triples ? 3 : 1) * kWarp : std::lcm(lanes, pack);
  const auto longest = [&](bool runs_on) {
    int64_t values = columns * word * kWarp;
    if (runs_on) values = std::min(values, (kWarp - 1) * row_values);
    values -= values % grain;
    while (values > 0 && stretch_bytes(x, *line, static_cast<int32_t>(values), runs_on) > room) {
      values -= grain;
    }
    return static_cast<int32_t>(values);
  };
  const bool near =
      line->all_slices > 1 &&
      outputs_are_near(job, store, *line,
                       std::min<int64_t>(columns * word * kWarp / row_values + 2, kWarp));
  const int32_t apart = longest(false), together = near ? longest(true) : 0;
  if (apart == 0) return std::nullopt;
  const int64_t strips_apart = ceil_div(row_values, apart) * line->all_slices;
  const int64_t strips_together =
      together ? ceil_div(row_values * line->all_slices, together) : strips_apart;
  const bool runs_on = strips_together * 1.1 < strips_apart;
  const int64_t strips = runs_on ? strips_together : strips_apart;
  if (strips > INT32_MAX) return std::nullopt;
  const int32_t values =
      runs_on ? together : round_up(even_share(static_cast<int32_t>(row_values), apart), grain);

  Steps steps = plan_steps(job, size, variant.scatters, has_gaps(job.y), variant.depth);
  const auto row_bytes = static_cast<int32_t>(stretch_bytes(x, *line, values, runs_on));
  lay_out_ring(steps, size, row_bytes + (triples ? 4 : 0));  // see Bytes
  const double resident =
      gpu.resident(steps.ring_bytes + 1024, kResidentWarps) * gpu.multiprocessors;
  const double fewest = variant.scatters ? 1 : 1.0 * job.y.out_size() / kMaxGatheredRows + 0.5;
  const double at_once = resident / strips;
  const double count = gpu.alone ? kWarpWaves * at_once : bands_in_batch(job.y.out_size(), at_once);
  const Bands bands =
      plan_bands(job.y.out_size(), std::max(count, fewest), gpu.alone ? kTapered : kEven);
  const int32_t tallest = bands.start(1) + 8 + (bands.height >> 20);

  auto& task = any.as<RowsFirstTask>();
  start_task(task, job, call.request, TableFormat::kRowsFirst, *line, steps);
  task.shape = {index,
                static_cast<int32_t>(row_values),
                values,
                std::countr_zero(static_cast<uint32_t>(pack)),
                words,
                bands,
                Divisor::of(runs_on ? row_values : ceil_div(row_values, apart) * values),
                Divisor::of(strips)};
  return Grid{
      strips * bands.count,
      steps.ring_bytes + (variant.scatters ? 0 : round_up(tallest * variant.depth * 4, kChunk))};
}

}  // namespace

bool sums_along_rows_first(const Job& job, const Store& store) {
  const std::optional<int> index = Need(job).cheapest(element_size(store.from));
  if (!index || is_wide(job.y)) return false;
  const RowsFirstVariant& variant = kRowsFirstVariants[*index];
  if (!variant.scatters) return true;
  // An image that mostly loses height should lose it first. The margins are wide, so that a batch
  // of ordinary photos needs one kernel.
  const double across = job.x.stride();
  return job.y.stride() <
         (variant.taps > kNarrow ? std::min(4.0, 1.7 * across) : std::max(1.7, 3.5 * across));
}

const Family kRowsFirst{"cuda.rows_first", can, plan, TVR_LAUNCHER(launch_rows_first),
                        kFloatTables};

}  // namespace tvr::cuda
