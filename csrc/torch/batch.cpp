#include "torch/batch.h"

#include <array>

#include "core/dtype.h"

namespace tvr::op {

Sides checked(Sides sides, const char* name) {
  check_size(std::array{sides.height, sides.width}, name);
  return sides;
}

Sources::Sources(const std::vector<Tensor>& images, const Text& layout, Items items)
    : images_(images),
      hwc_(layout.value == "HWC"),
      clips_(items == Items::kClips),
      stacked_(items != Items::kStills && images.size() == 1 && images[0].dim() == 4 + clips_) {
  require(hwc_ || layout.value == "CHW", "layout must be 'CHW' or 'HWC', got '", layout.value, "'");
  require(!images.empty(), "images is empty; pass at least one image");
  jobs.resize(images.size());
  for_each_image(images.size(), [&](size_t i) { read(images[i], jobs[i].in); });
  if (!stacked_) return;
  if (clips_) {
    jobs.resize(count(), tvr_job(jobs[0]));
  } else {
    jobs[0].in.shape[0] = count();
  }
}

void Sources::spread() {
  if (jobs.size() == count()) return;
  jobs[0].in.shape[0] = 1;
  jobs.resize(count(), tvr_job(jobs[0]));
}

void Sources::locate() {
  for (size_t i = 0; i < images_.size(); ++i) {
    const Tensor* source = &images_[i];
    tvr_tensor& in = jobs[i].in;
    const int64_t images = in.shape[0];
    if (!is_addressable(*source)) {
      source = &copies_.emplace_back(dense_copy(*source));
      in = describe(*source, "input", hwc_);
    }
    if (clips_ || stacked_) set_images(in, images, source->stride(clips_ && stacked_));
    for (size_t k = 1; stacked_ && k < jobs.size(); ++k) {
      advance(jobs[k].in = first(), k * source->stride(0));
    }
  }
}

void Sources::read(const Tensor& image, tvr_tensor& in) {
  const DimsView sizes = sizes_of(image);
  require(stacked_ || std::ssize(sizes) == 3 + clips_, "must have shape [", clips_ ? "T, " : "",
          hwc_ ? "H, W, C]" : "C, H, W]", ", but has ", sizes.size(), " dimensions");
  require(std::ranges::count(sizes, 0) == 0, "is empty; every dimension must be at least 1");
  in = describe(image, "input", hwc_);
  check_limits(sizes, in.dtype, "input");
  if (clips_) in.shape[0] = sizes[stacked_];
  // The C API would refuse these too, but only once the results have been allocated.
  require(in.dtype == first().dtype, "has dtype ", dtype_name(in.dtype), " but image 0 has ",
          dtype_name(first().dtype));
  require(in.shape[1] == first().shape[1], "has ", in.shape[1], " channels but image 0 has ",
          first().shape[1]);
  require(Place{in.device_type, in.device_index} == place(), "is not on image 0's device");
}

ResultSizes::ResultSizes(const Dims& size, int64_t max_size, size_t count)
    : size_(size), max_size_(std::min(max_size, int64_t{1} << 31)) {  // no side is that long
  require(size.size() <= 2 || size.size() == 2 * count, "size must hold at most 2 values, or ",
          2 * count, ", got ", size.size());
  require(max_size >= size.empty(), "max_size must be positive");
  if (size.size() == 1) checked({size[0], size[0]}, "size");
}

Sides ResultSizes::of(size_t i, Sides image) const {
  if (size_.size() >= 2) {
    const size_t at = size_.size() == 2 ? 0 : 2 * i;
    return checked({size_[at], size_[at + 1]}, "size");
  }
  int64_t shorter = std::min(image.height, image.width);
  int64_t longer = std::max(image.height, image.width);
  if (!size_.empty()) {
    longer = size_[0] * longer / shorter;
    shorter = size_[0];
  }
  if (max_size_ > 0 && (size_.empty() || longer > max_size_)) {
    shorter = max_size_ * shorter / longer;
    longer = max_size_;
  }
  require(shorter > 0, "with max_size = ", max_size_, ", the short side of a ", image.height, "x",
          image.width, " image would be 0");
  const bool is_tall = image.width <= image.height;
  return checked(is_tall ? Sides{longer, shorter} : Sides{shorter, longer}, "size");
}

}  // namespace tvr::op
