#include "torch/preprocess/geometry.h"

#include <algorithm>

namespace tvr::op {
namespace {

// torchvision's rule, as in _arguments/sizes.py. Applying it here too keeps each image's
// orientation out of compiled graphs.
Sides fit_size(Sides image, const Dims& size, int64_t max_size) {
  if (size.size() == 2) return {size[0], size[1]};
  int64_t shorter = std::min(image.height, image.width);
  int64_t longer = std::max(image.height, image.width);
  if (!size.empty()) {
    longer = size[0] * longer / shorter;
    shorter = size[0];
  }
  if (max_size > 0 && (size.empty() || longer > max_size)) {
    shorter = max_size * shorter / longer;
    longer = max_size;
  }
  require(shorter > 0, "with max_size = ", max_size, ", the short side of a ", image,
          " image would be 0");
  return image.width <= image.height ? Sides{longer, shorter} : Sides{shorter, longer};
}

// Where torchvision's center_crop starts: ties go to even, and padding is split with less in front.
int32_t center_offset(int64_t resized, int64_t crop) {
  const int64_t spare = resized - crop;
  return static_cast<int32_t>(spare / 2 + (spare % 4 == 3));
}

tvr_axis resizing(int64_t box_start, int64_t box_size, int64_t resized) {
  require(box_start >= INT32_MIN && box_start <= INT32_MAX,
          "box must have a top and left in [-2^31, 2^31), got ", box_start);
  tvr_axis steps{};
  steps.box_start = static_cast<int32_t>(box_start);
  steps.box_size = static_cast<int32_t>(box_size);
  steps.resized = static_cast<int32_t>(resized);
  return steps;
}

// The C API mirrors the whole output, where we mirror the image and then place it.
void place_at(tvr_axis& steps, int64_t start, int64_t canvas) {
  start = std::clamp<int64_t>(start, -steps.resized, canvas);  // any further is as far off
  steps.offset = static_cast<int32_t>(steps.flip ? steps.resized - canvas + start : -start);
}

void check_per_image(const Dims& values, size_t each, size_t count, const char* name) {
  require(values.empty() || values.size() == each * count, name, " has ",
          1.0 * values.size() / each, " entries for ", count, " images");
}

void check_arguments(const Preprocessing& call, size_t count) {
  const Dims& size = call.size;
  require(size.size() <= 2, "size must hold at most 2 values, got ", size.size());
  require(call.max_size >= 0, "max_size must not be negative, got ", call.max_size);
  if (!call.sizes.empty()) {
    require(size.empty() && call.max_size == 0, "sizes excludes size and max_size");
  } else if (size.empty()) {
    require(call.max_size >= 1 && call.max_size <= INT32_MAX,
            "max_size must be in [1, 2^31) when size is empty, got ", call.max_size);
  } else {
    checked({size.front(), size.back()}, "size");
  }
  if (!call.center_crop.empty()) check_size(call.center_crop, "center_crop");
  if (!call.canvas.empty()) check_size(call.canvas, "canvas");
  require(call.canvas.empty() || call.center_crop.empty(), "canvas excludes center_crop");
  require(!call.canvas.empty() || call.offsets.empty(), "offsets needs a canvas");
  require(!call.canvas.empty() || call.fill.empty(), "fill needs a canvas");
  require(call.patch == 0 || (call.canvas.empty() && call.center_crop.empty()),
          "patch excludes canvas and center_crop");
  check_per_image(call.sizes, 2, count, "sizes");
  check_per_image(call.boxes, 4, count, "boxes");
  if (call.offsets.size() != 2) check_per_image(call.offsets, 2, count, "offsets");
  check_per_image(call.flip, 1, count, "flip");
}

// Returns the size that the image comes out as.
Sides set_axes(const Preprocessing& call, size_t i, tvr_job& job) {
  const int64_t max_size = std::min(call.max_size, int64_t{1} << 31);  // no side is that long
  const int64_t whole[] = {0, 0, job.in.shape[2], job.in.shape[3]};
  const int64_t* box = call.boxes.empty() ? whole : &call.boxes[4 * i];
  const Sides source = checked({box[2], box[3]}, "box");
  const Sides resized =
      checked(call.sizes.empty() ? fit_size(source, call.size, max_size)
                                 : Sides{call.sizes[2 * i], call.sizes[2 * i + 1]},
              "size");
  job.y = resizing(box[0], box[2], resized.height);
  job.x = resizing(box[1], box[3], resized.width);
  job.x.flip = !call.flip.empty() && call.flip[i] != 0;
  if (const Dims& canvas = call.canvas; !canvas.empty()) {
    const size_t at = call.offsets.size() == 2 ? 0 : 2 * i;
    place_at(job.y, call.offsets.empty() ? 0 : call.offsets[at], canvas[0]);
    place_at(job.x, call.offsets.empty() ? 0 : call.offsets[at + 1], canvas[1]);
    return {canvas[0], canvas[1]};
  }
  if (const Dims& crop = call.center_crop; !crop.empty()) {
    job.y.offset = center_offset(resized.height, crop[0]);
    job.x.offset = center_offset(resized.width, crop[1]);
    return {crop[0], crop[1]};
  }
  return resized;
}

}  // namespace

Sides set_geometry(const Preprocessing& call, Sources& sources) {
  check_arguments(call, sources.count());
  const bool alike =
      call.sizes.empty() && call.boxes.empty() && call.flip.empty() && call.offsets.size() <= 2;
  if (!alike || call.patch != 0) sources.spread();
  Sides result{};
  for_each_image(sources.jobs.size(), [&](size_t i) {
    const Sides own = set_axes(call, i, sources.jobs[i]);
    if (i == 0) result = own;
    require(own == result || call.patch != 0, "comes out as ", own, " but image 0 as ", result,
            ". Pass size=(height, width), center_crop= or canvas=, or use resize_batch for a list");
  });
  return result;
}

}  // namespace tvr::op
