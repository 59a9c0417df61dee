#include "python/pillow/jobs.h"

#include <algorithm>
#include <cstring>

#include "core/filters.h"

namespace tvr::python {
namespace {

// A shorter run is copied with its neighbours. It may be only rows of
// different blocks that happen to be evenly spaced, and it would not repay a job.
constexpr int32_t kShortestRun = 32;

RowRun run_of(const PillowImage& image, int32_t first, int32_t end, void* data, int64_t stride) {
  return {first,
          {data,
           TVR_DEVICE_CPU,
           0,
           TVR_UINT8,
           TVR_HWC,
           {end - first, image.width, image.channels},
           {stride, image.pixel_bytes(), 1}}};
}

// Bounds on the source rows that an output row reads.
class Reach {
 public:
  Reach(const tvr_axis& y, tvr_interpolation interpolation, int32_t height)
      : y_(y), height_(height), scale_(1.0 * y.box_size / y.resized) {
    const double float32_error = 0x1p-21 * y.box_size;  // of the nearest modes
    radius_ = mode_of(interpolation).radius * std::max(scale_, 1.0) + float32_error + 1;
  }

  int32_t first(int32_t output) const { return row_at(output, -radius_); }
  int32_t last(int32_t output) const { return row_at(output, radius_ + scale_ / 2); }

 private:
  // The nearest modes may count from the start of an output, and not from its centre.
  int32_t row_at(int32_t output, double away) const {
    const double in_box = (1.0 * y_.offset + output) * scale_ + away;
    const double row = y_.box_start + std::clamp(in_box, 0.0, y_.box_size - 1.0);
    return static_cast<int32_t>(std::clamp(row, 0.0, height_ - 1.0));
  }

  tvr_axis y_;
  int32_t height_;
  double scale_, radius_;
};

}  // namespace

std::vector<RowRun> row_runs(const PillowImage& image) {
  const int64_t row_bytes = int64_t{image.width} * image.pixel_bytes();
  const auto step = [&](int32_t y) {
    return reinterpret_cast<intptr_t>(image.rows[y]) -
           reinterpret_cast<intptr_t>(image.rows[y - 1]);
  };
  std::vector<RowRun> runs;
  for (int32_t first = 0, end; first < image.height(); first = end) {
    end = first + 1;
    const int64_t stride =
        end < image.height() ? std::max<int64_t>(step(end), row_bytes) : row_bytes;
    while (end < image.height() && step(end) == stride) ++end;
    runs.push_back(run_of(image, first, end, image.rows[first], stride));
  }
  return runs;
}

RowRun PillowJobs::copy_rows(const PillowImage& image, int32_t first, int32_t end) {
  const int64_t row_bytes = int64_t{image.width} * image.pixel_bytes();
  std::unique_ptr<uint8_t[]> memory(new uint8_t[(end - first) * row_bytes]);
  uint8_t* copy = copies_.emplace_back(std::move(memory)).get();
  for (int32_t y = first; y < end; ++y) {
    std::memcpy(copy + (y - first) * row_bytes, image.rows[y], row_bytes);
  }
  return run_of(image, first, end, copy, row_bytes);
}

void PillowJobs::add(const PillowImage& source, const tvr_job& job) {
  const auto outputs = static_cast<int32_t>(job.out.shape[0]);
  const auto add_rows = [&](const RowRun& run, int32_t begin, int32_t end) {
    tvr_job& part = jobs_.emplace_back(job);
    part.in = run.pixels;
    part.y.box_start -= run.first;
    part.y.offset += begin;
    part.out.data = static_cast<char*>(job.out.data) + begin * job.out.strides[0];
    part.out.shape[0] = end - begin;
  };
  const std::vector<RowRun> runs = row_runs(source);
  if (runs.size() == 1 && source.height() >= kShortestRun) return add_rows(runs[0], 0, outputs);

  const Reach reach(job.y, interpolation_, source.height());
  const auto run_for = [&](int32_t output) -> const RowRun* {  // null if no one run will do
    const RowRun& run = std::ranges::upper_bound(runs, reach.first(output), {}, &RowRun::first)[-1];
    return reach.last(output) < run.end() && run.end() - run.first >= kShortestRun ? &run : nullptr;
  };
  for (int32_t begin = 0, end; begin < outputs; begin = end) {
    const RowRun* run = run_for(begin);
    for (end = begin + 1; end < outputs && run_for(end) == run;) ++end;
    add_rows(run ? *run : copy_rows(source, reach.first(begin), reach.last(end - 1) + 1), begin,
             end);
  }
}

}  // namespace tvr::python
