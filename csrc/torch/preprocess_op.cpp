// The op that crops, resizes, mirrors and normalises images of different sizes into one batch.
#include "core/dtype.h"
#include "torch/batch.h"

// Exported programs store this schema. A new argument goes at the end, with a default: here, in
// `Preprocessing` below, and in the Python class of that name, which says what each one means.
STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  m.def(
      "preprocess(Tensor[] images, SymInt[]? size, SymInt max_size, str interpolation, "
      "bool antialias, SymInt[]? boxes, SymInt[]? center_crop, SymInt[]? flip, float[]? mean, "
      "float[]? std, ScalarType dtype, bool channels_last, str layout, "
      "str rule=\"none\", Tensor? lookup=None, str dtype_name=\"\") -> Tensor");
}

namespace tvr::op {
namespace {

struct Preprocessing {
  std::vector<Tensor> images;
  OptionalList<int64_t> size;
  int64_t max_size;
  Text interpolation;
  bool antialias;
  OptionalList<int64_t> boxes, center_crop, flip;
  OptionalList<double> mean, std;
  torch::headeronly::ScalarType dtype;
  bool channels_last;
  Text layout, rule;
  Optional<Tensor> lookup;
  Text dtype_name;
};

// torch 2.11's AOTInductor hands an op another ScalarType than the one that it was given.
tvr_dtype result_dtype(const Preprocessing& call) {
  for (tvr_dtype dtype = 0; dtype < kDtypeCount; ++dtype) {
    if (call.dtype_name.value == dtype_name(dtype)) return dtype;
  }
  return dtype_of(call.dtype, "dtype");
}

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

tvr_axis axis_steps(int64_t box_start, int64_t box_size, int64_t resized, int64_t kept) {
  require(box_start >= INT32_MIN && box_start <= INT32_MAX,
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
  require(values.size() == 1 || values.size() == channels, name, " has ", values.size(),
          " values but the images have ", channels, " channels");
  return values.size() == 1 ? std::vector<double>(channels, values[0]) : values;
}

// A tensor of shape [256] or [C, 256], as the dense plane that the C API wants.
struct Lookup {
  explicit Lookup(const Tensor& given) : values(given) {
    require((given.dim() == 1 || given.dim() == 2) && sizes_of(given).back() == 256 &&
                given.numel() > 0,
            "lookup must have shape [256] or [C, 256]");
    const tvr_dtype dtype = dtype_of(given, "lookup");
    if (!given.is_contiguous()) values = dense_copy(given);
    const int64_t rows = given.numel() / 256, size = element_size(dtype);
    const Place place = place_of(given);
    table = {values.data_ptr(),       place.type, place.index, dtype, TVR_HWC, {rows, 256, 1},
             {256 * size, size, size}};
  }

  Tensor values;
  tvr_tensor table;
};

void check_steps(const Preprocessing& call, size_t count) {
  const Dims& size = call.size;
  require(size.size() <= 2, "size must hold at most 2 values, got ", size.size());
  require(call.max_size >= 0, "max_size must not be negative, got ", call.max_size);
  require(!size.empty() || (call.max_size >= 1 && call.max_size <= INT32_MAX),
          "max_size must be in [1, 2^31) when size is empty, got ", call.max_size);
  if (!size.empty()) checked({size.front(), size.back()}, "size");
  if (!call.center_crop.empty()) check_size(call.center_crop, "center_crop");
  require(call.boxes.empty() || call.boxes.size() == 4 * count, "boxes has ",
          call.boxes.size() / 4.0, " boxes for ", count, " images");
  require(call.flip.empty() || call.flip.size() == count, "flip has ", call.flip.size(),
          " values for ", count, " images");
}

// Sets each job's crops, resize and flip, and returns the size that they all come out as.
Sides set_steps(const Preprocessing& call, std::vector<tvr_job>& jobs) {
  const int64_t max_size = std::min(call.max_size, int64_t{1} << 31);  // no side is that long
  const Dims& crop = call.center_crop;
  Sides result{};
  for_each_image(jobs.size(), [&](size_t i) {
    tvr_job& job = jobs[i];
    const int64_t whole[] = {0, 0, job.in.shape[2], job.in.shape[3]};
    const int64_t* box = call.boxes.empty() ? whole : &call.boxes[4 * i];
    const Sides resized =
        checked(fit_size(checked({box[2], box[3]}, "box"), call.size, max_size), "size");
    const Sides kept = crop.empty() ? resized : Sides{crop[0], crop[1]};
    if (i == 0) result = kept;
    require(kept == result, "comes out as ", kept, " but image 0 as ", result,
            ". Pass size=(height, width) or center_crop=, or use resize_batch for a list");
    job.y = axis_steps(box[0], box[2], resized.height, kept.height);
    job.x = axis_steps(box[1], box[3], resized.width, kept.width);
    job.x.flip = !call.flip.empty() && call.flip[i] != 0;
  });
  return result;
}

Tensor preprocess(const Preprocessing& call) {
  tvr_request request = parse_request(call.interpolation, call.antialias, call.rule);
  std::optional<Lookup> lookup;
  if (call.lookup) request.lookup = &lookup.emplace(*call.lookup).table;
  const tvr_dtype dtype = result_dtype(call);
  Sources sources(call.images, call.layout, true);
  const size_t count = sources.count();
  const int64_t channels = sources.first().shape[1];
  check_steps(call, count);
  std::vector<double> means, deviations;
  if (!call.mean.empty() || !call.std.empty()) {
    request.options.mean = (means = per_channel(call.mean, channels, "mean")).data();
    request.options.std = (deviations = per_channel(call.std, channels, "std")).data();
  }
  check_request(request, sources.first(), dtype);
  if (!call.boxes.empty() || !call.flip.empty()) sources.spread();
  const Sides sides = set_steps(call, sources.jobs);
  const Dims shape{static_cast<int64_t>(count), channels, sides.height, sides.width};
  check_limits(shape, dtype, "the result");

  sources.locate();
  Tensor out = allocate(shape, dense_strides(shape, call.channels_last), dtype, sources.place());
  void* next = out.data_ptr();
  for (tvr_job& job : sources.jobs) {
    job.out = dense_result(job.in, sides, dtype, call.channels_last);
    next = put_at(job.out, next);
  }
  submit(sources.jobs, request);
  return out;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { m.impl("preprocess", boxed<preprocess>); }
STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { m.impl("preprocess", boxed<preprocess>); }

}  // namespace tvr::op
