#include "cuda/floating/stream.h"

#include <algorithm>

namespace tvr::cuda {
namespace {

// How far past the start of a chunk a pixel can start, in row 0.
int32_t pixel_slack(const Job& job, int32_t size, int32_t lanes) {
  return kChunk - slice_alignment(job, job.src, size, lanes, job.src.x);
}

}  // namespace

bool is_streamable(const Job& job, const Store& store) {
  const int64_t size = element_size(store.from), dst_size = element_size(store.to);
  const int64_t longest = std::max({job.y.in_size(), job.y.out_size(), job.x.out_size()});
  const int64_t stride = std::max(job.src.y * size, job.dst.y * dst_size);
  const bool is_padding = job.y.box_start >= job.y.source;
  return !is_padding && !store.patches && longest <= kMaxExtent && stride <= INT32_MAX &&
         job.src.x * size <= 4 * kMaxExtent / job.x.in_size() &&
         job.src.y * size * job.y.in_size() / kChunk <= INT32_MAX &&
         int64_t{job.images} * job.channels <= INT32_MAX;
}

std::optional<LineShape> lay_out_pixels(const Job& job, int32_t size, int32_t lanes) {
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

Steps plan_steps(const Job& job, int32_t size, bool scatters, bool listed, int32_t depth) {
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

void lay_out_ring(Steps& steps, int32_t size, int32_t bytes) {
  const int32_t drift =
      kCacheLine - std::max(common_alignment(kCacheLine, {steps.row_bytes}), kChunk);
  steps.pitch = round_up(bytes + drift, kCacheLine);
  steps.stage_bytes = round_up(steps.record_bytes(), kCacheLine) + kStageRows * steps.pitch;
  steps.ring_stages = Divisor::of(ring_stages(size));
  steps.ring_bytes = ring_stages(size) * steps.stage_bytes + kCacheLine - kChunk;
}

void start_task(StreamTask& task, const Job& job, const Request& request, TableFormat format,
                const LineShape& line, const Steps& steps) {
  start_task(task, job, request, format);
  task.tables.gains = request.store.from == TVR_UINT8 || request.store.from == TVR_UINT16;
  task.tables.steps = steps;
  task.line = line;
}

}  // namespace tvr::cuda
