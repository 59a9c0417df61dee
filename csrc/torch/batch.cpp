#include "torch/batch.h"

#include "core/dtype.h"

namespace tvr::op {

std::ostream& operator<<(std::ostream& stream, Sides sides) {
  return stream << sides.height << "x" << sides.width;
}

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
  jobs.reserve(images.size());
  for_each_image(images.size(), [&](size_t i) { add(images[i]); });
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

void Sources::add(const Tensor& image) {
  require(stacked_ || image.dim() == 3 + clips_, "must have shape [", clips_ ? "T, " : "",
          hwc_ ? "H, W, C]" : "C, H, W]", ", but has ", image.dim(), " dimensions");
  require(image.numel() > 0, "is empty; every dimension must be at least 1");
  check_limits(sizes_of(image), dtype_of(image, "input"), "input");
  tvr_tensor& in = jobs.emplace_back().in = describe(image, "input", hwc_);
  if (clips_) in.shape[0] = image.size(stacked_);
  // The C API would refuse these too, but only once the results have been allocated.
  require(in.dtype == first().dtype, "has dtype ", dtype_name(in.dtype), " but image 0 has ",
          dtype_name(first().dtype));
  require(in.shape[1] == first().shape[1], "has ", in.shape[1], " channels but image 0 has ",
          first().shape[1]);
  require(Place{in.device_type, in.device_index} == place(), "is not on image 0's device");
}

ResultSizes::ResultSizes(const Dims& sizes, const Sources& sources) : sizes_(sizes) {
  const size_t count = sources.count();
  require(sizes.size() == 2 || sizes.size() == 2 * count, "sizes must hold 2 or ", 2 * count,
          " values, got ", sizes.size());
  for_each_image(count, [&](size_t i) {
    const Sides size = checked((*this)[i], "size");
    int64_t values = 0;
    require(!__builtin_mul_overflow(size.height * size.width, sources.first().shape[1], &values) &&
                !__builtin_add_overflow(total_, values, &total_),
            "the result is too large: its size overflows 64 bits");
  });
  check_bytes({&total_, 1}, sources.first().dtype, "the result");
}

tvr_tensor dense_result(const tvr_tensor& in, Sides sides, tvr_dtype dtype, bool interleaved) {
  tvr_tensor out = in;
  const int64_t channels = out.shape[1], size = element_size(dtype);
  out.data = nullptr;
  out.dtype = dtype;
  out.shape[2] = sides.height;
  out.shape[3] = sides.width;
  out.strides[3] = interleaved ? channels * size : size;
  out.strides[2] = sides.width * out.strides[3];
  out.strides[1] = interleaved ? size : sides.height * out.strides[2];
  out.strides[0] = channels * sides.height * sides.width * size;
  return out;
}

void* put_at(tvr_tensor& images, void* data) {
  images.data = data;
  return static_cast<char*>(data) + images.shape[0] * images.strides[0];
}

Geometry geometry_of(const tvr_tensor& image, bool hwc) {
  const int shift = __builtin_ctz(element_size(image.dtype));
  Geometry geometry;
  for (int d = 0; d < 3; ++d) {
    const int to = hwc ? (d + 2) % 3 : d;
    geometry.sizes[to] = image.shape[d + 1];
    geometry.strides[to] = image.strides[d + 1] >> shift;
  }
  return geometry;
}

}  // namespace tvr::op
