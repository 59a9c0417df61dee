// PIL images as jobs for the C API, which wants rows that are evenly spaced.
#pragma once

#include <memory>
#include <vector>

#include "python/pillow/image.h"
#include "tvresize.h"

namespace tvr::python {

// Rows [first, first + its height) of an image.
struct RowRun {
  int32_t first;
  tvr_tensor pixels;  // HWC

  int32_t end() const { return first + static_cast<int32_t>(pixels.shape[0]); }
};

// The whole image, in runs that are as long as they can be.
std::vector<RowRun> row_runs(const PillowImage& image);

// Jobs that read PIL images in place. Only outputs that read rows of two runs need a copy of those
// rows, which this object keeps.
class PillowJobs {
 public:
  explicit PillowJobs(tvr_interpolation interpolation) : interpolation_(interpolation) {}

  // Adds jobs that together do `job` with `source` for its `in`. Its `out` is HWC. Along y
  // it states `box_size` and `resized`, and has no flip or scale.
  void add(const PillowImage& source, const tvr_job& job);

  const std::vector<tvr_job>& jobs() const { return jobs_; }

 private:
  RowRun copy_rows(const PillowImage& image, int32_t first, int32_t end);

  tvr_interpolation interpolation_;
  std::vector<tvr_job> jobs_;
  std::vector<std::unique_ptr<uint8_t[]>> copies_;
};

}  // namespace tvr::python
