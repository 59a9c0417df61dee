// The ops on lists of images of different sizes. `layout` is "CHW" or "HWC".
#include "core/dtype.h"
#include "torch/images.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // `sizes` holds one (height, width) for all, or one per image. The results lie one after another
  // in one flat tensor, because an allocation per image would cost more than the resize.
  m.def(
      "resize_batch(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, "
      "str layout) -> Tensor");
  // For eager mode: the same, already cut into images. A graph may not hold results that share
  // memory.
  m.def(
      "_resize_batch_eager(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, "
      "str layout) -> Tensor[]");
  // `images` may also be one batched tensor. An empty list, or a `max_size` of 0, means "not
  // given". `boxes` holds four values per image; `mean` and `std` one, or one per channel.
  m.def(
      "preprocess(Tensor[] images, SymInt[] size, SymInt max_size, str interpolation, "
      "bool antialias, SymInt[] boxes, SymInt[] center_crop, SymInt[] flip, float[] mean, "
      "float[] std, ScalarType dtype, bool channels_last, str layout) -> Tensor");
}

namespace tvr::op {
namespace {

struct Sides {
  int64_t height, width;
  bool operator==(const Sides&) const = default;
};

std::ostream& operator<<(std::ostream& stream, Sides sides) {
  return stream << sides.height << "x" << sides.width;
}

Sides checked(Sides sides, const char* name) {
  const int64_t both[] = {sides.height, sides.width};
  check_size(both, name);
  return sides;
}

// Calls body(i) for each image, and adds the index to its complaints.
template <class Body>
void for_each_image(size_t count, Body body) {
  for (size_t i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(concat("image ", i, ": ", error.what()));
    }
  }
}

// The sources of a batch, with any copies that their strides made necessary.
class Sources {
 public:
  Sources(const std::vector<Tensor>& images, const Text& layout, bool may_be_batched)
      : images_(images),
        hwc_(layout.value == "HWC"),
        batched_(may_be_batched && images.size() == 1 && images[0].dim() == 4) {
    expect(hwc_ || layout.value == "CHW", "layout must be 'CHW' or 'HWC', got '", layout.value,
           "'");
    expect(!images.empty(), "images is empty; pass at least one image");
    items.reserve(images.size());
    for_each_image(images.size(), [&](size_t i) { add(images[i]); });
    if (batched_) items[0].in.shape[0] = images[0].size(0);
  }

  bool interleaved(const Tensor& image) const { return is_interleaved(image, hwc_); }
  const tvr_tensor& first() const { return items[0].in; }
  size_t count() const { return items.size() * first().shape[0]; }

  // Gives each image of a batched tensor an item of its own. Until then one serves all.
  void spread() {
    const int64_t images = first().shape[0];
    if (images == 1) return;
    items[0].in.shape[0] = 1;
    items.resize(images, tvr_item(items[0]));
  }

  // Points the items at memory that the C API can address. That may take copies, so it comes after
  // all checks.
  void locate() {
    for (size_t i = 0; i < images_.size(); ++i) {
      if (is_addressable(images_[i])) continue;
      items[i].in = describe(copies_.emplace_back(dense_copy(images_[i])), "input", hwc_);
    }
    if (!batched_) return;
    const Tensor& batch = copies_.empty() ? images_[0] : copies_[0];
    const int64_t count = std::ssize(items), stride = batch.stride(0);
    set_images(items[0].in, batch.size(0) / count, stride);
    for (int64_t i = 1; i < count; ++i) advance(items[i].in = first(), i * stride);
  }

  std::vector<tvr_item> items;  // with only `in` set

 private:
  void add(const Tensor& image) {
    expect(batched_ || image.dim() == 3, "must have shape ", hwc_ ? "[H, W, C]" : "[C, H, W]",
           ", but has ", image.dim(), " dimensions");
    expect(image.numel() > 0, "is empty; every dimension must be at least 1");
    check_limits(sizes_of(image), dtype_of(image, "input"), "input");
    const tvr_tensor& in = items.emplace_back().in = describe(image, "input", hwc_);
    // The outputs take image 0's format, so the C API would lay the blame on them.
    expect(in.dtype == first().dtype, "has dtype ", dtype_name(in.dtype), " but image 0 has ",
           dtype_name(first().dtype));
    expect(in.shape[1] == first().shape[1], "has ", in.shape[1], " channels but image 0 has ",
           first().shape[1]);
    expect(in.device_type == first().device_type && in.device_index == first().device_index,
           "is not on image 0's device");
  }

  const std::vector<Tensor>& images_;
  const bool hwc_, batched_;
  std::vector<Tensor> copies_;
};

// Describes each item's result as the next dense images in `memory`.
class Packer {
 public:
  Packer(const Tensor& memory, tvr_dtype dtype) : data_(memory.data_ptr()), dtype_(dtype) {}

  void place(tvr_item& item, Sides sides, bool interleaved) {
    tvr_tensor& out = item.out = item.in;
    const int64_t channels = out.shape[1], size = element_size(dtype_);
    out.data = data_;
    out.dtype = dtype_;
    out.shape[2] = sides.height;
    out.shape[3] = sides.width;
    out.strides[3] = interleaved ? channels * size : size;
    out.strides[2] = sides.width * out.strides[3];
    out.strides[1] = interleaved ? size : sides.height * out.strides[2];
    out.strides[0] = channels * sides.height * sides.width * size;
    data_ = static_cast<char*>(data_) + out.shape[0] * out.strides[0];
  }

 private:
  void* data_;
  const tvr_dtype dtype_;
};

Tensor resize_sources(const std::vector<Tensor>& images, Sources& sources, const Dims& sizes,
                      const tvr_options& options) {
  expect(sizes.size() == 2 || sizes.size() == 2 * images.size(), "sizes must hold 2 or ",
         2 * images.size(), " values, got ", sizes.size());
  const auto size_of = [&](size_t i) {
    return Sides{sizes[2 * i % sizes.size()], sizes[(2 * i + 1) % sizes.size()]};
  };
  int64_t length = 0;
  for_each_image(images.size(), [&](size_t i) {
    const Sides size = checked(size_of(i), "size");
    int64_t values = 0;
    expect(!__builtin_mul_overflow(size.height * size.width, sources.first().shape[1], &values) &&
               !__builtin_add_overflow(length, values, &length),
           "the result is too large: its size overflows 64 bits");
  });

  const tvr_dtype dtype = sources.first().dtype;
  check_bytes({&length, 1}, dtype, "the result");
  sources.locate();
  Tensor flat = allocate(Dims{length}, Dims{1}, dtype, place_of(images[0]));
  Packer packer(flat, dtype);
  for (size_t i = 0; i < images.size(); ++i) {
    packer.place(sources.items[i], size_of(i), sources.interleaved(images[i]));
  }
  resample(sources.items, options);
  return flat;
}

Tensor resize_batch(const std::vector<Tensor>& images, const Dims& sizes, const Text& interpolation,
                    bool antialias, const Text& layout) {
  Sources sources(images, layout, false);
  return resize_sources(images, sources, sizes, parse_mode(interpolation, antialias));
}

std::vector<Tensor> resize_batch_eager(const std::vector<Tensor>& images, const Dims& sizes,
                                       const Text& interpolation, bool antialias,
                                       const Text& layout) {
  Sources sources(images, layout, false);
  const Tensor flat = resize_sources(images, sources, sizes, parse_mode(interpolation, antialias));
  std::vector<Tensor> results;
  results.reserve(images.size());
  for (const tvr_item& item : sources.items)
    results.push_back(view_of(flat, item.out, layout.value == "HWC"));
  return results;
}

// torchvision's rule, as in _arguments.fit_size. Applying it here too keeps each image's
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
  expect(shorter > 0, "with max_size = ", max_size, ", the short side of a ", image,
         " image would be 0");
  return image.width <= image.height ? Sides{longer, shorter} : Sides{shorter, longer};
}

// Where torchvision's center_crop starts: ties go to even, and padding is split with less in front.
int32_t center_offset(int64_t resized, int64_t crop) {
  const int64_t spare = resized - crop;
  return static_cast<int32_t>(spare / 2 + (spare % 4 == 3));
}

tvr_axis axis_steps(int64_t box_start, int64_t box_size, int64_t resized, int64_t kept) {
  expect(box_start >= INT32_MIN && box_start <= INT32_MAX,
         "box must have a top and left in [-2^31, 2^31), got ", box_start);
  tvr_axis steps{};
  steps.box_start = static_cast<int32_t>(box_start);
  steps.box_size = static_cast<int32_t>(box_size);
  steps.resized = static_cast<int32_t>(resized);
  steps.offset = center_offset(resized, kept);
  return steps;
}

std::vector<double> per_channel(const std::vector<double>& values, size_t channels,
                                const char* name) {
  expect(values.size() == 1 || values.size() == channels, name, " has ", values.size(),
         " values but the images have ", channels, " channels");
  return values.size() == 1 ? std::vector<double>(channels, values[0]) : values;
}

Tensor preprocess(const std::vector<Tensor>& images, const Dims& size, int64_t max_size,
                  const Text& interpolation, bool antialias, const Dims& boxes,
                  const Dims& center_crop, const Dims& flip, const std::vector<double>& mean,
                  const std::vector<double>& deviation, torch::headeronly::ScalarType type,
                  bool channels_last, const Text& layout) {
  tvr_options options = parse_mode(interpolation, antialias);
  const tvr_dtype dtype = dtype_of(type, "dtype");
  Sources sources(images, layout, true);
  const size_t count = sources.count();
  const int64_t channels = sources.first().shape[1];
  expect(size.size() <= 2, "size must hold at most 2 values, got ", size.size());
  expect(max_size >= 0, "max_size must not be negative, got ", max_size);
  expect(!size.empty() || (max_size >= 1 && max_size <= INT32_MAX),
         "max_size must be in [1, 2^31) when size is empty, got ", max_size);
  max_size = std::min(max_size, int64_t{1} << 31);  // a side that long is refused either way
  if (!size.empty()) checked({size.front(), size.back()}, "size");
  if (!center_crop.empty()) check_size(center_crop, "center_crop");
  expect(boxes.empty() || boxes.size() == 4 * count, "boxes has ", boxes.size() / 4.0,
         " boxes for ", count, " images");
  expect(flip.empty() || flip.size() == count, "flip has ", flip.size(), " values for ", count,
         " images");
  std::vector<double> means, deviations;
  if (!mean.empty() || !deviation.empty()) {
    options.mean = (means = per_channel(mean, channels, "mean")).data();
    options.std = (deviations = per_channel(deviation, channels, "std")).data();
  }

  if (!boxes.empty() || !flip.empty()) sources.spread();
  Sides result{};
  for_each_image(sources.items.size(), [&](size_t i) {
    tvr_item& item = sources.items[i];
    const int64_t whole[] = {0, 0, item.in.shape[2], item.in.shape[3]};
    const int64_t* box = boxes.empty() ? whole : &boxes[4 * i];
    const Sides resized =
        checked(fit_size(checked({box[2], box[3]}, "box"), size, max_size), "size");
    const Sides kept = center_crop.empty() ? resized : Sides{center_crop[0], center_crop[1]};
    if (i == 0) result = kept;
    expect(kept == result, "comes out as ", kept, " but image 0 as ", result,
           ". Pass size=(height, width) or center_crop=, or use resize_batch for a list");
    item.y = axis_steps(box[0], box[2], resized.height, kept.height);
    item.x = axis_steps(box[1], box[3], resized.width, kept.width);
    item.x.flip = !flip.empty() && flip[i] != 0;
  });

  const Dims shape{static_cast<int64_t>(count), channels, result.height, result.width};
  check_limits(shape, dtype, "the result");
  sources.locate();
  Tensor out = allocate(shape, dense_strides(shape, channels_last), dtype, place_of(images[0]));
  Packer packer(out, dtype);
  for (tvr_item& item : sources.items) packer.place(item, result, channels_last);
  resample(sources.items, options);
  return out;
}

void register_kernels(torch::stable::detail::StableLibrary& m) {
  m.impl("resize_batch", TORCH_BOX(&resize_batch));
  m.impl("_resize_batch_eager", TORCH_BOX(&resize_batch_eager));
  m.impl("preprocess", TORCH_BOX(&preprocess));
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { register_kernels(m); }
STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { register_kernels(m); }

}  // namespace tvr::op
