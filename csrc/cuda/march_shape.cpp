// Which jobs the march kernel takes, and how it cuts them into strips and bands.
#include <algorithm>
#include <cmath>

#include "cuda/shapes.h"

namespace tvr::cuda {
namespace {

// A longer row would leave too few warps on a multiprocessor.
constexpr int32_t kMaxPitch = 2560;

// About two rounds of resident warps: fewer leave the end of the launch half idle, and more repeat
// the set-up and the rows that bands share.
constexpr int32_t kWarpsPerMultiprocessor = 48;

// Inputs per output.
double step_of(const Axis& axis) { return axis.transposed ? 1 / axis.scale : axis.scale; }

// The widest window, however much of the box the image covers.
int32_t box_taps(const Axis& axis) {
  if (axis.transposed || axis.picks()) return axis.taps;
  return static_cast<int32_t>(std::min<double>(std::ceil(2 * axis.support), axis.box_size));
}

// The most outputs whose windows hold one input.
int32_t overlap(const Axis& axis) {
  if (axis.transposed && axis.filter <= Filter::kNearest) return 1;
  const double diameter = 2 * axis.support / (axis.transposed ? 1 : axis.scale);
  return static_cast<int32_t>(std::min(std::ceil(diameter - 0x1p-30), 1e9));
}

bool scatters(const Axis& y) { return !y.picks() && overlap(y) < box_taps(y); }

// The cheapest variant that is large enough, or kMarchVariants.
int find_variant(const Job& job, int most_columns) {
  const bool scattering = scatters(job.y);
  const int32_t taps = box_taps(job.x), depth = scattering ? overlap(job.y) : box_taps(job.y);
  return static_cast<int>(std::find_if(std::begin(kMarchSizes), std::end(kMarchSizes),
                                       [&](const MarchVariant& variant) {
                                         return variant.scatters == scattering &&
                                                variant.taps >= taps && variant.depth >= depth &&
                                                variant.columns <= most_columns;
                                       }) -
                          std::begin(kMarchSizes));
}

// Whether the windows of neighbouring outputs leave no more than a few inputs between them.
bool is_dense(const Axis& axis, double slack) { return step_of(axis) <= slack * box_taps(axis); }

}  // namespace

bool suits_march(const Job& job) {
  return find_variant(job, 2) < kMarchVariants && !job.y.flip && is_dense(job.y, 1) &&
         is_dense(job.x, 2) && box_taps(job.y) <= kMarchMaxTaps;
}

std::optional<Grid> shape_march(Task& task, const Store& store, double multiprocessors) {
  const Job& job = task.job;
  const int64_t size = element_size(store.from), dst_size = element_size(store.to);
  const int32_t lanes = job.src.c == 1 && job.src.x >= job.channels ? job.channels : 1;
  const int64_t row_values = int64_t{job.x.out_size()} * lanes;
  // Four columns a thread, unless half would be idle or the strip's source would be long.
  const double source_bytes = 4 * kWarp * step_of(job.x) * job.src.x * size / lanes;
  const int index =
      find_variant(job, row_values <= 2 * kWarp || source_bytes > kMaxPitch / 3 ? 2 : 4);
  const MarchVariant variant = kMarchSizes[index];
  if (variant.taps > job.x.in_size() || lanes > 2 * kWarp) return std::nullopt;
  const int64_t dst_row_bytes =
      ((job.x.out_size() - 1) * job.dst.x + (lanes - 1) * job.dst.c) * dst_size;
  if (std::max({job.src.y * size, job.src.x * size * job.x.in_size(), job.dst.y * dst_size,
                dst_row_bytes}) > INT32_MAX / 2) {
    return std::nullopt;
  }

  // Across: even strips, of whole warps where there are several.
  const auto strips = static_cast<int32_t>(ceil_div(row_values, variant.columns * kWarp));
  const auto values = static_cast<int32_t>(round_up(ceil_div(row_values, strips), kWarp));
  Axis x = job.x;
  x.taps = variant.taps;
  const int32_t pixels = std::min(ceil_div(values - 1, lanes) + 1, x.out_size());
  const int64_t pitch = round_up(x.span(pixels) * job.src.x * size + 15, 16);
  if (pitch > kMaxPitch) return std::nullopt;
  task.job.x = x;

  // Down: bands as tall as the schedule allows, but no taller than leaves enough warps.
  const Slices& slices = task.slices = make_slices(job, lanes, store);
  const int32_t height = job.y.out_size();
  const int64_t columns = int64_t{strips} * slices.count * slices.images;
  MarchShape& shape = task.march;
  shape.scatters = scatters(job.y);
  const double enough = 1.0 * columns * height / (kWarpsPerMultiprocessor * multiprocessors);
  const double most = kMarchMaxRows / std::max(step_of(job.y), 1.0);
  auto rows = static_cast<int32_t>(clamp(std::min(enough, most), 2.0, 1.0 * kMarchMaxRows));
  while (shape.scatters && job.y.span(rows) > kMarchMaxWeights / variant.depth) --rows;
  const int32_t bands = ceil_div(height, rows);

  shape.src_end = end_of_source(job, size);
  shape.src_row = static_cast<uint32_t>(job.src.y * size);
  shape.src_pixel = static_cast<uint32_t>(job.src.x * size);
  shape.dst_row = static_cast<uint32_t>(job.dst.y * dst_size);
  shape.dst_pixel = static_cast<uint32_t>(job.dst.x * dst_size);
  shape.dst_lane = static_cast<uint32_t>(job.dst.c * dst_size);
  shape.dst_size = static_cast<int32_t>(dst_size);
  shape.variant = index;
  shape.depth = variant.depth;
  shape.row_values = static_cast<int32_t>(row_values);
  shape.values = values;
  shape.height = height;
  shape.rows = ceil_div(height, bands);
  shape.pitch = static_cast<int32_t>(pitch);
  shape.strips = Divisor::of(strips);
  shape.bands = Divisor::of(bands);
  shape.slices = Divisor::of(slices.count);
  shape.lanes = Divisor::of(lanes);
  task.tables.windows = true;
  if (store.from == TVR_UINT8 || store.from == TVR_UINT16) {
    task.column_gain = kFirstGain;
    task.row_gain = kSecondGain;
  }
  return Grid{columns * bands, kMarchRingAt + kMarchStages * kMarchStage * shape.pitch};
}

}  // namespace tvr::cuda
