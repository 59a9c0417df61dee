// PIL images as jobs for the C API, which wants rows that are evenly spaced.
#pragma once

#include <array>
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

// Resizes a box of `source`, which is (left, top, right, bottom), into `target`. It reads the image
// in place. Only outputs that read rows of two runs need a copy of those rows.
void resize_pillow_image(const PillowImage& source, std::array<int32_t, 4> box,
                         const PillowImage& target, tvr_request request);

}  // namespace tvr::python
