#include "torch/images.h"

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/filters.h"

namespace tvr::op {
namespace {

using Names = std::span<const char* const>;

// `names` is in the order of the C API's constants.
int32_t parse(const Text& text, const char* argument, Names names) {
  const auto found = std::ranges::find_if(names, [&](auto name) { return text.value == name; });
  if (found != names.end()) return static_cast<int32_t>(found - names.begin());
  std::string choices;
  for (const char* name : names) choices += concat(" '", name, "',");
  fail(TVR_ERROR_INVALID_ARGUMENT, argument, " must be one of", choices, " but got '", text.value,
       "'");
}

std::vector<const char*> mode_names() {
  std::vector<const char*> names;
  while (const char* name = mode_of(static_cast<int32_t>(names.size())).name) names.push_back(name);
  return names;
}

// `chw` says where each of the three dimensions is, counted from the end; 0 if there is none.
tvr_tensor describe_from_end(const Tensor& tensor, const char* name, std::array<size_t, 3> chw) {
  const DimsView sizes = sizes_of(tensor), strides = strides_of(tensor);
  const Place place = place_of(tensor);
  tvr_tensor image{tensor.data_ptr(), place.type, place.index, dtype_of(tensor, name),
                   TVR_NCHW,          {},         {}};
  set_images(image, 1, 1);
  for (int d = 0; d < 3; ++d) {
    const size_t from = sizes.size() - chw[d];
    const int64_t extent = image.shape[d + 1] = chw[d] > 0 ? sizes[from] : 1;
    // Torch allows any stride, zero too, where the extent is 1.
    image.strides[d + 1] = (extent > 1 ? strides[from] : 1) * element_size(image.dtype);
  }
  return image;
}

}  // namespace

tvr_request parse_request(const Text& interpolation, bool antialias, const Text& rule) {
  static const std::vector<const char*> modes = mode_names();
  return make_request(parse(interpolation, "interpolation", modes), antialias,
                      parse(rule, "rule", kMatchNames));
}

void parse_positions(const Text& coordinates, const Text& rounding, tvr_options& options) {
  options.coordinates =
      parse(coordinates, "coordinates",
            std::array{"default", "asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners",
                       "tf_half_pixel_for_nn"});
  options.rounding =
      parse(rounding, "rounding",
            std::array{"floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"});
}

void check_size(DimsView size, const char* name) {
  require(size.size() == 2, name, " must be (height, width), but has ", size.size(), " values");
  require(std::min(size[0], size[1]) >= 1 && std::max(size[0], size[1]) <= INT32_MAX, name,
          " must have a height and width in [1, 2^31), got ", size[0], "x", size[1]);
}

void check_limits(DimsView sizes, tvr_dtype dtype, const char* name, size_t axes) {
  if (std::ranges::find(sizes, 0) != sizes.end()) return;
  check_bytes(sizes, dtype, name);
  int64_t images = 1;
  for (const int64_t size : sizes.first(sizes.size() - axes - 1)) images *= size;
  require(images <= INT32_MAX, name, " must hold fewer than 2^31 images, got ", images);
  const int64_t longest = std::ranges::max(sizes.last(axes + 1));
  require(longest <= INT32_MAX, name, " must have a channel count and sides below 2^31, got ",
          longest);
}

tvr_tensor describe(const Tensor& tensor, const char* name, bool hwc) {
  return hwc ? describe_from_end(tensor, name, {1, 3, 2}) : describe_plane(tensor, name, 2);
}

tvr_tensor describe_plane(const Tensor& tensor, const char* name, size_t axes) {
  return describe_from_end(tensor, name, {axes + 1, axes > 1 ? size_t{2} : 0, 1});
}

tvr_tensor describe_lookup(const Tensor& entries) {
  const DimsView shape = sizes_of(entries);
  require((shape.size() == 1 || shape.size() == 2) && shape.back() == 256 && shape[0] > 0 &&
              entries.is_contiguous(),
          "lookup must have shape [256] or [C, 256]");
  const tvr_dtype dtype = dtype_of(entries, "lookup");
  const int64_t rows = entries.numel() / 256, size = element_size(dtype);
  const Place place = place_of(entries);
  return {entries.data_ptr(),      place.type, place.index, dtype, TVR_HWC, {rows, 256, 1},
          {256 * size, size, size}};
}

void set_images(tvr_tensor& tensor, int64_t count, int64_t stride) {
  tensor.shape[0] = count;
  tensor.strides[0] = (count > 1 ? stride : 1) * element_size(tensor.dtype);
}

void advance(tvr_tensor& tensor, int64_t elements) {
  tensor.data = static_cast<char*>(tensor.data) + elements * element_size(tensor.dtype);
}

bool has_adjacent_channels(const Tensor& tensor, bool hwc, size_t axes) {
  const DimsView sizes = sizes_of(tensor);
  if (sizes.size() <= axes) return false;
  const size_t channel = sizes.size() - 1 - (hwc ? 0 : axes);
  return sizes[channel] > 1 && strides_of(tensor)[channel] == 1;
}

bool is_interleaved(const Tensor& tensor, bool hwc) {
  if (!has_adjacent_channels(tensor, hwc)) return false;
  const DimsView sides = sizes_of(tensor).last(2);
  return hwc || sides[0] != 1 || sides[1] != 1 || strides_of(tensor).back() != 1;
}

}  // namespace tvr::op
