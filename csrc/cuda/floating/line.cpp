#include "cuda/floating/line.h"

#include <algorithm>
#include <cmath>

namespace tvr::cuda {
namespace {

// How far past the start of a chunk a pixel can start, in row 0.
int32_t pixel_slack(const Job& job, int32_t size, int32_t lanes) {
  return kChunk - slice_alignment(job, job.src, size, lanes, job.src.x);
}

}  // namespace

int32_t box_taps(const Axis& axis) {
  if (axis.transposed || axis.picks()) return axis.taps;
  return static_cast<int32_t>(std::min<double>(axis.width(), axis.box_size));
}

int32_t overlap(const Axis& axis) {
  if (axis.transposed && axis.sampler != Sampler::kFilter) return 1;
  const double diameter = 2 * axis.support / (axis.transposed ? 1 : axis.scale);
  return static_cast<int32_t>(std::min(std::ceil(diameter - 0x1p-30), 1e9));
}

std::optional<Job> streamable(const Job& job, const Store& store) {
  const int64_t size = element_size(store.from), dst_size = element_size(store.to);
  const int64_t longest = std::max({job.y.in_size(), job.y.out_size(), job.x.out_size()});
  const int64_t stride = std::max(job.src.y * size, job.dst.y * dst_size);
  const bool is_padding = job.y.box_start >= job.y.source;
  if (is_padding || store.patches || longest > kMaxExtent || stride > INT32_MAX ||
      job.src.x * size > 4 * kMaxExtent / job.x.in_size() ||
      job.src.y * size * job.y.in_size() / kChunk > INT32_MAX ||
      int64_t{job.images} * job.channels > INT32_MAX) {
    return std::nullopt;
  }
  return without_flips(job, store);
}

std::optional<LineShape> lay_out_pixels(const Job& job, int32_t size, int32_t lanes) {
  LineShape line{};
  line.shift = kChunk - common_alignment(kChunk, {job.src.y * size});
  const int64_t pixel = job.src.x * size, used = int64_t{lanes} * size;
  const int64_t spare = pixel - (used + line.shift + pixel_slack(job, size, lanes));
  line.skip = static_cast<int32_t>(std::max<int64_t>(spare, 0) / kChunk * kChunk);
  const bool transposed = job.src.y < job.src.x && job.y.in_size() > 1;
  if (pixel - line.skip > 4 * used || (transposed && used < 2 * kChunk)) return std::nullopt;

  line.src_end = reinterpret_cast<const char*>(address_of(job.src) + elements_spanned(job) * size);
  line.lanes = Divisor::of(lanes);
  line.slices = Divisor::of(ceil_div(job.channels, lanes));
  line.all_slices = job.images * line.slices.value;
  line.pixel_pitch = Divisor::of(pixel - line.skip);
  return line;
}

int64_t slice_pitch(const Job& job, int32_t size, const LineShape& line, int64_t pixels) {
  const int32_t lanes = line.lanes.value;
  const int64_t used = (pixels - 1) * line.pixel_pitch.value + lanes * size;
  return round_up(pixel_slack(job, size, lanes) + used + line.shift, kChunk);
}

bool outputs_are_near(const Job& job, const Store& store, const LineShape& line, int64_t slices) {
  const int64_t channels = slices == 1 ? line.lanes.value : job.channels;
  const int64_t images = std::min<int64_t>(ceil_div(slices - 1, line.slices.value), job.images - 1);
  const int64_t reach = (job.x.out_size() - 1) * std::abs(job.dst.x) +
                        (channels - 1) * std::abs(job.dst.c) + images * job.dst.n;
  return reach <= INT32_MAX / element_size(store.to);
}

Window extent_read(const Axis& axis) {
  const int32_t first = axis.window(0).first, last = axis.out_size() - 1;
  return {first, std::max(axis.reached(last), axis.window(last).first + 1) - first};
}

Steps bound_steps(const Axis& y, bool scatters, bool listed, int32_t depth) {
  const int64_t count = listed ? int64_t{y.out_size()} * y.taps : y.span(y.out_size());
  Steps steps{};
  steps.count = static_cast<int32_t>(std::min<int64_t>(count, INT32_MAX));
  steps.ring_stages = Divisor::of(ring_stages(1));
  steps.depth = static_cast<int16_t>(depth);
  steps.scatters = scatters;
  steps.listed = listed;
  return steps;
}

Steps plan_steps(const Job& job, int32_t size, Steps steps) {
  if (!steps.listed) {
    const Window rows = extent_read(job.y);
    steps.top = rows.first;
    steps.count = rows.count;
  }
  steps.row_bytes = static_cast<int32_t>(job.src.y * size);
  return steps;
}

void lay_out_ring(Steps& steps, int32_t size, int32_t bytes) {
  const int32_t drift =
      kCacheLine - std::max(common_alignment(kCacheLine, {steps.row_bytes}), kChunk);
  steps.pitch = round_up(bytes + drift, kCacheLine);
  steps.stage_bytes = round_up(steps.record_bytes(), kCacheLine) + kStageRows * steps.pitch;
  steps.ring_stages = Divisor::of(ring_stages(size));
  steps.ring_bytes = ring_stages(size) * steps.stage_bytes + kCacheLine - kChunk;
}

}  // namespace tvr::cuda
