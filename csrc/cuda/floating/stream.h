// What the plans of the two streaming kernels share. `size` is that of the source's element.
#pragma once

#include "cuda/floating/line.h"
#include "cuda/floating/plan.h"

namespace tvr::cuda {

// The widest window, however much of the box the image covers.
inline int32_t box_taps(const Axis& axis) {
  if (axis.transposed || axis.picks()) return axis.taps;
  return static_cast<int32_t>(std::min<int64_t>(axis.width(), axis.box_size));
}

// The most outputs whose windows hold one input.
inline int32_t overlap(const Axis& axis) {
  if (axis.transposed && axis.sampler != Sampler::kFilter) return 1;
  const double diameter = 2 * axis.support / (axis.transposed ? 1 : axis.scale);
  return static_cast<int32_t>(ceiling(clamp(diameter - 0x1p-30, 0.0, 1e9)));
}

// Whether the windows of neighbouring outputs leave inputs unread between them.
inline bool has_gaps(const Axis& axis) { return axis.stride() > box_taps(axis); }

// Whether its extents and strides are within the kernels' 32-bit arithmetic.
inline bool is_streamable(const Job& job, const Store& store) {
  const int64_t size = element_size(store.from), dst_size = element_size(store.to);
  const int64_t longest = std::max({job.y.in_size(), job.y.out_size(), job.x.out_size()});
  const int64_t stride = std::max(job.src.y * size, job.dst.y * dst_size);
  const bool is_padding = job.y.box_start >= job.y.source;
  return !is_padding && !store.patches && longest <= kMaxExtent && stride <= INT32_MAX &&
         job.src.x * size <= 4 * kMaxExtent / job.x.in_size() &&
         job.src.y * size * job.y.in_size() / kChunk <= INT32_MAX &&
         int64_t{job.images} * job.channels <= INT32_MAX;
}

// The channels that lie side by side in the source; or if there are more than `most`, an even share
// of them in whole chunks. `most` is whole chunks.
inline int32_t slice_lanes(const Job& job, int32_t size, int32_t most) {
  const int32_t adjacent = adjacent_channels(job);
  return adjacent <= most ? adjacent : round_up(even_share(adjacent, most), kChunk / size);
}

// How far past the start of a chunk a pixel can start, in row 0.
inline int32_t pixel_slack(const Job& job, int32_t size, int32_t lanes) {
  return kChunk - slice_alignment(job, job.src, size, lanes, job.src.x);
}

// All of a line but its extent. Nothing if it would be mostly gaps, or scraps of a transposed
// image.
inline std::optional<LineShape> lay_out_pixels(const Job& job, int32_t size, int32_t lanes) {
  LineShape line{};
  line.shift = kChunk - common_alignment(kChunk, {job.src.y * size});
  const int64_t pixel = job.src.x * size, used = int64_t{lanes} * size;
  const int64_t spare = pixel - (used + line.shift + pixel_slack(job, size, lanes));
  line.skip = static_cast<int32_t>(std::max<int64_t>(spare, 0) / kChunk * kChunk);
  const bool transposed = job.src.y < job.src.x && job.y.in_size() > 1;
  if (pixel - line.skip > 4 * used || (transposed && used < 2 * kChunk)) return std::nullopt;

  line.lanes = Divisor::of(lanes);
  line.slices = Divisor::of(ceil_div(job.channels, lanes));
  line.all_slices = job.images * line.slices.value;
  line.pixel_pitch = Divisor::of(pixel - line.skip);
  return line;
}

// The bytes that a slice of `pixels` takes in that line.
inline int64_t slice_pitch(const Job& job, int32_t size, const LineShape& line, int64_t pixels) {
  const int32_t lanes = line.lanes.value;
  const int64_t used = (pixels - 1) * line.pixel_pitch.value + lanes * size;
  return round_up(pixel_slack(job, size, lanes) + used + line.shift, kChunk);
}

// Whether the outputs in one row of this many consecutive slices lie within 2^31 bytes.
inline bool outputs_are_near(const Job& job, const Store& store, const LineShape& line,
                             int64_t slices) {
  const int64_t channels = slices == 1 ? line.lanes.value : job.channels;
  const int64_t images = std::min<int64_t>(ceil_div(slices - 1, line.slices.value), job.images - 1);
  const int64_t reach = (job.x.out_size() - 1) * std::abs(job.dst.x) +
                        (channels - 1) * std::abs(job.dst.c) + images * job.dst.n;
  return reach <= INT32_MAX / element_size(store.to);
}

// The inputs from the first that is read to the last.
inline Window extent_read(const Axis& axis) {
  const int32_t first = axis.window(0).first, last = axis.out_size() - 1;
  return {first, std::max(axis.reached(last), axis.window(last).first + 1) - first};
}

// The steps of this kind down the job's rows, with no ring yet.
inline Steps plan_steps(const Job& job, int32_t size, bool scatters, bool listed, int32_t depth) {
  const Window rows = listed ? Window{0, job.y.out_size() * job.y.taps} : extent_read(job.y);
  Steps steps{};
  steps.top = rows.first;
  steps.count = rows.count;
  steps.row_bytes = static_cast<int32_t>(job.src.y * size);
  steps.depth = static_cast<int16_t>(depth);
  steps.scatters = scatters;
  steps.listed = listed;
  return steps;
}

// Lays out a ring for rows of `bytes`.
inline void lay_out_ring(Steps& steps, int32_t size, int32_t bytes) {
  const int32_t drift =
      kCacheLine - std::max(common_alignment(kCacheLine, {steps.row_bytes}), kChunk);
  steps.pitch = round_up(bytes + drift, kCacheLine);
  steps.stage_bytes = round_up(steps.record_bytes(), kCacheLine) + kStageRows * steps.pitch;
  steps.ring_stages = Divisor::of(ring_stages(size));
  steps.ring_bytes = ring_stages(size) * steps.stage_bytes + kCacheLine - kChunk;
}
inline void start_task(StreamTask& task, const Job& job, const Request& request, TableFormat format,
                       const LineShape& line, const Steps& steps) {
  start_task(task, job, request, format);
  task.tables.gains = request.store.from == TVR_UINT8 || request.store.from == TVR_UINT16;
  task.tables.steps = steps;
  task.line = line;
}

}  // namespace tvr::cuda
