// Which jobs the planes_first kernel can take, and the size of its blocks.
#include "cuda/floating/plan.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cuda/families/planes_first/task.h"

namespace tvr::cuda {
namespace {

constexpr int32_t kMaxTerms = 1024;

constexpr int32_t kLeastRows = 4 * kThreadQuads, kMostRows = 128;

// What a block aims for: blended values, outputs, and weights of terms.
constexpr int32_t kValues = 4096, kOutputs = 16384, kWeights = 2048;

// Whole vectors and words may take a row beyond its aim, but no further than this.
constexpr int32_t kMostRowValues = 768;
static_assert(kLeastRows *
                  ((slot_for(kMostRowValues) + kMaxTerms) * sizeof(float) + sizeof(RowAddresses)) <=
              kMaxSharedBytes);

// A slice is no narrower than this, in bytes, unless the windows are wide. For a planar
// destination it is half as wide, which leaves longer rows to store.
constexpr int32_t kSliceBytes = 64;

constexpr int32_t kBlocksPerMultiprocessor = 4;

int64_t terms_of(const Job& job, const Call& call) {
  return int64_t{job.y.taps} * (call.request.depth ? call.request.depth->axis.taps : 1);
}

// The first pass sums down the rows and through the planes at once, so a mean's parts multiply.
bool stays_flat(const Job& job, const Request& request) {
  if (!request.depth || request.store.from != TVR_FLOAT32) return true;
  const uint64_t down = Mean<float>::of(job.y).parts;
  return Mean<float>{down * Mean<float>::of(request.depth->axis).parts}.is_exact();
}

bool can(const Job& job, const Call& call) {
  const Request& request = call.request;
  return (request.depth || job.is_lines()) && request.jobs.size() == 1 &&
         sums_in_float32(job, call) && !request.store.converts() && !request.store.patches &&
         !is_wide(job.x) && terms_of(job, call) <= kMaxTerms && stays_flat(job, request);
}

int32_t choose_lanes(const Job& job, int32_t size) {
  const int32_t usual = (job.dst.c == 1 ? kSliceBytes : kSliceBytes / 2) / size;
  int32_t lanes = job.channels < 2 * usual ? job.channels : usual;
  while (lanes > 1 && 2 * job.x.taps * lanes > kValues / kLeastRows) {
    lanes = static_cast<int32_t>(std::bit_floor(lanes - 1u));
  }
  return lanes;
}

// Whether the rows of `view` can be taken in aligned runs of `count` values.
bool has_runs(const Job& job, const View& view, int64_t plane, int32_t width, int32_t size,
              int32_t lanes, int32_t count) {
  const bool in_pixels = lanes % count == 0 && view.x % count == 0;
  const bool in_rows = view.x == lanes && int64_t{width} * lanes % count == 0;
  const int64_t row = job.y.in_size() > 1 || job.y.out_size() > 1 ? view.y : 0;
  return (lanes == 1 || view.c == 1) && (in_pixels || in_rows) &&
         slice_alignment(job, view, size, lanes, row, plane) >= count * size;
}

// Whether the blocks, in their order, read all of the source from its start to its end.
bool reads_in_order(const Job& job, const Request& request) {
  const auto reads_all = [](const Axis& axis) {
    return axis.stride() <= axis.taps && axis.span(axis.out_size()) == axis.in_size() && !axis.flip;
  };
  const std::optional<Depth>& depth = request.depth;
  const int64_t values = int64_t{job.images} * job.channels * job.y.in_size() * job.x.in_size() *
                         (depth ? depth->axis.in_size() : 1);
  return reads_all(job.y) && reads_all(job.x) && (!depth || reads_all(depth->axis)) &&
         elements_spanned(job, depth) == values && (job.src.c == 1) == (job.dst.c == 1);
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  auto& task = any.as<PlanesFirstTask>();
  start_task(task, job, call.request, TableFormat::kFloats);
  PlanesFirstShape& shape = task.shape;
  const Axis& x = job.x;
  const int32_t size = element_size(call.request.store.from), vector = vector_length(size);
  const bool by_lanes = job.src.c == 1 || job.dst.c == 1;
  const int32_t lanes = by_lanes ? choose_lanes(job, size) : 1, width = x.out_size();
  const int32_t slices = by_lanes ? ceil_div(job.channels, lanes) : 1;
  const int32_t planes = by_lanes ? 1 : job.channels;
  const auto terms = static_cast<int32_t>(terms_of(job, call));
  shape.all_rows = int64_t{job.images} * planes * call.request.out_planes() * job.y.out_size();

  const int32_t vector_pixels = vector / std::gcd(lanes, vector);
  const bool vectors = has_runs(job, job.src, task.depth.src, x.in_size(), size, lanes, vector) &&
                       (x.taps + vector_pixels - 1) * lanes <= kMostRowValues;
  shape.reading = is_sparse(x) ? Reading::kListed
                  : vectors    ? Reading::kVectors
                               : Reading::kElements;
  shape.left_mask = shape.reading == Reading::kVectors ? vector_pixels - 1 : 0;
  const auto values_for = [&](int32_t columns) {
    if (shape.reading == Reading::kListed) return int64_t{columns} * x.taps * lanes;
    return std::min<int64_t>(x.span(columns) + shape.left_mask, x.in_size()) * lanes;
  };
  const int32_t word = 4 / size, word_pixels = word / std::gcd(lanes, word);
  shape.packs = word > 1 && has_runs(job, job.dst, task.depth.dst, width, size, lanes, word) &&
                values_for(word_pixels) <= kMostRowValues;
  const int32_t pack = shape.packs ? word : 1, grain = shape.packs ? word_pixels : 1;

  // Stretches are as long as the fewest rows allow, and then a block takes more rows.
  int32_t columns = std::min(width, std::max(kOutputs / kLeastRows / lanes, 1));
  while (columns > grain && values_for(columns) > kValues / kLeastRows) {
    columns -= 1 + columns / 64;
  }
  columns = round_up(even_share(width, std::max(columns - columns % grain, grain)), grain);
  const auto values = static_cast<int32_t>(round_up(values_for(columns), vector));
  const int64_t stretches = ceil_div(width, columns);
  const double sharing = kBlocksPerMultiprocessor * gpu.multiprocessors / (stretches * slices);
  const double most_rows =
      std::min({1.0 * kValues / values, 1.0 * kOutputs / (columns * lanes), 1.0 * kWeights / terms,
                shape.all_rows / sharing, 1.0 * kMostRows});
  const int32_t rows = std::max(static_cast<int32_t>(most_rows) / kLeastRows, 1) * kLeastRows;

  shape.columns = static_cast<int16_t>(columns);
  shape.slots = static_cast<int16_t>(slot_for(values));
  shape.terms = static_cast<int16_t>(terms);
  const bool by_planes =
      call.request.store.from == TVR_FLOAT32 && terms == 4 && job.y.taps == 2 && !job.y.transposed;
  shape.weights = static_cast<int16_t>(by_planes ? terms + 2 : terms);
  shape.rows = SmallDivisor::of(rows);
  shape.lanes = SmallDivisor::of(lanes);
  shape.readers = SmallDivisor::of(
      ceil_div(values, shape.reading == Reading::kVectors ? vector : kThreadElements));
  shape.to_planes = lanes > 1 && job.dst.c != 1;
  shape.writers = SmallDivisor::of(shape.to_planes ? columns : columns * lanes / pack);
  shape.slices = Divisor::of(slices);
  shape.stretches = Divisor::of(stretches);
  shape.height = Divisor::of(job.y.out_size());
  shape.depth = Divisor::of(call.request.out_planes());
  shape.planes = Divisor::of(planes);
  const int64_t blocks = slices * stretches * ceil_div(shape.all_rows, rows);
  shape.prefetch_bytes =
      reads_in_order(job, call.request) ? source_share(job, call.request, blocks) : 0;
  return Grid{blocks, static_cast<int32_t>(rows * ((shape.slots + shape.weights) * sizeof(float) +
                                                   sizeof(RowAddresses)))};
}

}  // namespace

const Family kPlanesFirst{"cuda.planes_first", can, plan, TVR_LAUNCHER(launch_planes_first),
                          kFloatTables};

}  // namespace tvr::cuda
