#include "torch/preprocess/call.h"

namespace tvr::op {
namespace {

// Where torchvision's center_crop starts: ties go to even, and padding is split with less in front.
int32_t center_offset(int64_t resized, int64_t crop) {
  const int64_t spare = resized - crop;
  return static_cast<int32_t>(spare / 2 + (spare % 4 == 3));
}

void set_resize(tvr_axis& steps, int64_t box_start, int64_t box_size, int64_t resized) {
  require(box_start >= INT32_MIN && box_start <= INT32_MAX,
          "box must have a top and left in [-2^31, 2^31), got ", box_start);
  steps.box_start = static_cast<int32_t>(box_start);
  steps.box_size = static_cast<int32_t>(box_size);
  steps.resized = static_cast<int32_t>(resized);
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
  require(call.size.size() <= 2, "size must hold at most 2 values, got ", call.size.size());
  require(call.sizes.empty() || (call.size.empty() && call.max_size == 0),
          "sizes excludes size and max_size");
  if (!call.center_crop.empty()) check_size(call.center_crop, "center_crop");
  if (!call.canvas.empty()) check_size(call.canvas, "canvas");
  require(call.patch == 0 || (call.canvas.empty() && call.center_crop.empty()),
          "patch excludes canvas and center_crop");
  check_per_image(call.sizes, 2, count, "sizes");
  check_per_image(call.boxes, 4, count, "boxes");
  if (call.offsets.size() != 2) check_per_image(call.offsets, 2, count, "offsets");
  check_per_image(call.flip, 1, count, "flip");
}

// Returns the size that the image comes out as.
Sides set_axes(const Preprocessing& call, const ResultSizes& sizes, size_t i, tvr_job& job) {
  const int64_t whole[] = {0, 0, job.in.shape[2], job.in.shape[3]};
  const int64_t* box = call.boxes.empty() ? whole : &call.boxes[4 * i];
  const Sides resized = sizes.of(i, checked({box[2], box[3]}, "box"));
  set_resize(job.y, box[0], box[2], resized.height);
  set_resize(job.x, box[1], box[3], resized.width);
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
  const ResultSizes sizes(call.sizes.empty() ? call.size : call.sizes, call.max_size,
                          sources.count());
  const bool alike =
      call.sizes.empty() && call.boxes.empty() && call.flip.empty() && call.offsets.size() <= 2;
  if (!alike || call.patch != 0) sources.spread();
  Sides result{};
  for_each_image(sources.jobs.size(), [&](size_t i) {
    const Sides own = set_axes(call, sizes, i, sources.jobs[i]);
    if (i == 0) result = own;
    require(own == result || call.patch != 0, "comes out as ", own.height, "x", own.width,
            " but image 0 as ", result.height, "x", result.width,
            ". Pass size=(height, width), center_crop= or canvas=, or use resize_batch for a list");
  });
  return result;
}

}  // namespace tvr::op
