// The ops on one tensor of shape [..., C, H, W], or for resample_nd [..., C, *axes].
// Exported programs store these schemas: an argument may be added at the end, with a default.
//
// `channels_last` says whether the result has its channels innermost in memory. The functions
// always pass it, because a graph has views of the result built in, and may run on inputs of any
// strides.
//
// `rule` is one of kMatchNames, and so means the same whichever Pillow is installed. It cannot be
// called `match`: Inductor fails on an op that writes to a tensor and has an argument of that name.
#include <array>

#include "core/dtype.h"
#include "core/strides.h"
#include "torch/images.h"
#include "torch/run.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  m.def(
      "resize(Tensor input, SymInt[2] size, str interpolation=\"bilinear\", bool antialias=True, "
      "bool? channels_last=None, str rule=\"none\") -> Tensor");
  // For eager calls that nothing records: the same, in arguments that torch converts sooner, and
  // with no gradient. `interpolation` is a tvr_interpolation, and `rule` a tvr_match.
  m.def(
      "_resize_eager(Tensor input, int height, int width, int interpolation, bool antialias, "
      "int rule=0, bool? channels_last=None, bool threads=True) -> Tensor");
  // And `resample` likewise. A scale of 0 is the ratio of the sizes.
  m.def(
      "_resample_eager(Tensor input, int height, int width, int interpolation, bool antialias, "
      "bool align_corners, float scale_y, float scale_x, bool transpose, bool? channels_last) "
      "-> Tensor");
  m.def(
      "resize_into(Tensor input, Tensor(a!) out, str interpolation=\"bilinear\", "
      "bool antialias=True, str rule=\"none\") -> ()");
  m.def(
      "resize_nearest(Tensor input, SymInt[2] size, str coordinates=\"asymmetric\", "
      "str rounding=\"floor\", bool? channels_last=None) -> Tensor");
  // The general linear map. `scales` is empty, or the source pixels per output pixel on each axis.
  // With `transpose` it is the gradient of the same call, and `size` is that call's input size.
  m.def(
      "resample(Tensor input, SymInt[2] size, str interpolation, bool antialias, str coordinates, "
      "str rounding, float[] scales, bool transpose, bool? channels_last=None, "
      "str rule=\"none\") -> Tensor");
  // The same for one, two or three axes.
  m.def(
      "resample_nd(Tensor input, SymInt[] size, str interpolation, bool antialias, "
      "str coordinates, str rounding, float[] scales, bool transpose, bool? channels_last=None, "
      "str rule=\"none\") -> Tensor");
}

namespace tvr::op {
namespace {

constexpr const char* kAxisNames[] = {"W", "H, W", "D, H, W"};

void check_sides(DimsView sides, size_t axes, const char* name) {
  if (axes == 2) return check_size(sides, name);
  for (const int64_t side : sides) {
    require(side >= 1 && side <= INT32_MAX, name, " must have ", kAxisNames[axes - 1],
            " in [1, 2^31), got ", side);
  }
}

void check_input(DimsView sizes, tvr_dtype dtype, size_t axes = 2) {
  require(sizes.size() > axes, "input must have shape [..., C, ", kAxisNames[axes - 1],
          "], but has ", sizes.size(), " dimensions");
  check_sides(sizes.last(axes), axes, "input");
  check_limits(sizes, dtype, "input", axes);
}

Tensor allocate_result(const Tensor& input, DimsView size, std::optional<bool> channels_last,
                       size_t axes = 2) {
  const DimsView in_sizes = sizes_of(input);
  const tvr_dtype dtype = dtype_of(input, "input");
  check_input(in_sizes, dtype, axes);
  check_sides(size, axes, "size");
  Dims sizes(in_sizes.begin(), in_sizes.end());
  std::copy(size.begin(), size.end(), sizes.end() - axes);
  check_limits(sizes, dtype, "the result", axes);
  const bool interleaved =
      channels_last ? *channels_last : has_adjacent_channels(input, false, axes);
  return allocate(sizes, dense_strides(sizes, interleaved, axes), dtype, place_of(input));
}

Tensor resize(const Tensor& input, const Dims& size, const Text& interpolation, bool antialias,
              std::optional<bool> channels_last, const Text& rule) {
  const tvr_request request = parse_request(interpolation, antialias, rule);
  Tensor out = allocate_result(input, size, channels_last);
  run(input, out, request);
  return out;
}

Tensor resize_eager(const Tensor& input, int64_t height, int64_t width, int64_t interpolation,
                    bool antialias, int64_t rule, std::optional<bool> channels_last, bool threads) {
  const tvr_request request = make_request(static_cast<tvr_interpolation>(interpolation), antialias,
                                           static_cast<tvr_match>(rule));
  Tensor out = allocate_result(input, std::array{height, width},
                               channels_last ? *channels_last : is_interleaved(input));
  run(input, out, request, {}, threads);
  return out;
}

Tensor resample_eager(const Tensor& input, int64_t height, int64_t width, int64_t interpolation,
                      bool antialias, bool align_corners, double scale_y, double scale_x,
                      bool transpose, std::optional<bool> channels_last) {
  tvr_request request =
      make_request(static_cast<tvr_interpolation>(interpolation), antialias, TVR_MATCH_NONE);
  if (align_corners) request.options.coordinates = TVR_ALIGN_CORNERS;
  request.options.transpose = transpose;
  Tensor out = allocate_result(input, std::array{height, width},
                               channels_last ? *channels_last : is_interleaved(input));
  run(input, out, request, {2, {scale_x, scale_y}});
  return out;
}

// kAxes is 0 if `size` says how many there are.
template <size_t kAxes>
Tensor resample(const Tensor& input, const Dims& size, const Text& interpolation, bool antialias,
                const Text& coordinates, const Text& rounding, const std::vector<double>& scales,
                bool transpose, std::optional<bool> channels_last, const Text& rule) {
  tvr_request request = parse_request(interpolation, antialias, rule);
  request.options.coordinates = parse_coordinates(coordinates);
  request.options.rounding = parse_rounding(rounding);
  request.options.transpose = transpose;
  Axes axes{kAxes != 0 ? kAxes : size.size()};
  require(axes.count >= 1 && axes.count <= 3, "size must hold 1, 2 or 3 values, got ", size.size());
  require(scales.empty() || scales.size() == axes.count, "scales must be empty or hold ",
          axes.count, " values, got ", scales.size());
  std::ranges::reverse_copy(scales, axes.scales.begin());
  Tensor out = allocate_result(input, size, channels_last, axes.count);
  run(input, out, request, axes);
  return out;
}

Tensor resize_nearest(const Tensor& input, const Dims& size, const Text& coordinates,
                      const Text& rounding, std::optional<bool> channels_last) {
  return resample<2>(input, size, {"nearest"}, false, coordinates, rounding, {}, false,
                     channels_last, {"none"});
}

void resize_into(const Tensor& input, const Tensor& out, const Text& interpolation, bool antialias,
                 const Text& rule) {
  const tvr_request request = parse_request(interpolation, antialias, rule);
  const DimsView in_sizes = sizes_of(input), sizes = sizes_of(out);
  const tvr_dtype dtype = dtype_of(input, "input"), out_dtype = dtype_of(out, "out");
  check_input(in_sizes, dtype);
  require(sizes.size() == in_sizes.size() &&
              std::equal(sizes.begin(), sizes.end() - 2, in_sizes.begin()),
          "out must have the input's shape in all but height and width");
  check_size(sizes.last(2), "out");
  require(dtype == out_dtype, "out has dtype ", dtype_name(out_dtype), " but the input has ",
          dtype_name(dtype));
  require(place_of(out) == place_of(input), "out is not on the input's device");
  if (out.numel() > 0) {
    require(strides_nest(sizes, strides_of(out)), "out has elements that share memory");
    require(!ranges_meet(input, out), "out overlaps the input in memory");
  }
  run(input, out, request);
}

void register_kernels(torch::stable::detail::StableLibrary& m) {
  m.impl("resize", boxed<resize>);
  m.impl("_resize_eager", boxed<resize_eager>);
  m.impl("_resample_eager", boxed<resample_eager>);
  m.impl("resize_into", boxed<resize_into>);
  m.impl("resize_nearest", boxed<resize_nearest>);
  m.impl("resample", boxed<resample<2>>);
  m.impl("resample_nd", boxed<resample<0>>);
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { register_kernels(m); }
STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { register_kernels(m); }

}  // namespace tvr::op
