#include "python/pillow/jobs.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "api/caller.h"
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

using Copies = std::vector<std::unique_ptr<uint8_t[]>>;

RowRun copy_rows(const PillowImage& image, int32_t first, int32_t end, Copies& copies) {
  const int64_t row_bytes = int64_t{image.width} * image.pixel_bytes();
  std::unique_ptr<uint8_t[]> memory(new uint8_t[(end - first) * row_bytes]);
  uint8_t* copy = copies.emplace_back(std::move(memory)).get();
  for (int32_t y = first; y < end; ++y) {
    std::memcpy(copy + (y - first) * row_bytes, image.rows[y], row_bytes);
  }
  return run_of(image, first, end, copy, row_bytes);
}

// Bounds on the source rows that an output row reads.
class Reach {
 public:
  Reach(const tvr_axis& y, tvr_interpolation interpolation)
      : y_(y), scale_(1.0 * y.box_size / y.resized) {
    const double float32_error = 0x1p-21 * y.box_size;  // of the nearest modes
    radius_ = mode_of(interpolation).radius * std::max(scale_, 1.0) + float32_error + 1;
  }

  int32_t first(int32_t output) const { return row_at(output, -radius_); }
  int32_t last(int32_t output) const { return row_at(output, radius_ + scale_ / 2); }

 private:
  // The nearest modes may count from the start of an output, and not from its centre.
  int32_t row_at(int32_t output, double away) const {
    const double in_box = std::clamp(output * scale_ + away, 0.0, y_.box_size - 1.0);
    return y_.box_start + static_cast<int32_t>(in_box);
  }

  tvr_axis y_;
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

void resize_pillow_image(const PillowImage& source, std::array<int32_t, 4> box,
                         const PillowImage& target, tvr_request request) {
  const auto [left, top, right, bottom] = box;
  require(0 <= left && left < right && right <= source.width && 0 <= top && top < bottom &&
              bottom <= source.height(),
          "the box must lie inside the image");
  const tvr_axis y{top, bottom - top, target.height(), 0, false, 0};
  const tvr_axis x{left, right - left, target.width, 0, false, 0};
  const std::vector<RowRun> runs = row_runs(source);
  const Reach reach(y, request.options.interpolation);
  const auto run_for = [&](int32_t output) -> const RowRun* {  // null if no one run will do
    const RowRun& run = std::ranges::upper_bound(runs, reach.first(output), {}, &RowRun::first)[-1];
    return reach.last(output) < run.end() && run.end() - run.first >= kShortestRun ? &run : nullptr;
  };

  std::vector<tvr_job> jobs;
  Copies copies;
  for (const RowRun& rows : row_runs(target)) {
    for (int32_t begin = rows.first, end; begin < rows.end(); begin = end) {
      const RowRun* run = run_for(begin);
      end = runs.size() == 1 ? rows.end() : begin + 1;
      while (end < rows.end() && run_for(end) == run) ++end;
      const RowRun in =
          run ? *run : copy_rows(source, reach.first(begin), reach.last(end - 1) + 1, copies);
      const RowRun out = run_of(target, begin, end, target.rows[begin], rows.pixels.strides[0]);
      tvr_job& job =
          jobs.emplace_back(tvr_job{in.pixels, out.pixels, y, x, TVR_JOB_OWNS_GAPS, 0, {}});
      job.y.box_start -= in.first;
      job.y.offset = begin;
    }
  }
  request.jobs = jobs.data();
  request.count = static_cast<int32_t>(jobs.size());
  static const tvr_handle handle = create_handle(nullptr);
  check(tvr_submit(handle, nullptr, &request));
}

}  // namespace tvr::python
