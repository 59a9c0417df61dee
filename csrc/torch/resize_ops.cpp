// The ops on one tensor of shape [..., C, H, W], or for resample [..., C, *axes].
// Exported programs store these schemas: an argument may be added at the end, with a default.
//
// `channels_last` says whether the result has its channels innermost in memory. The functions
// always pass it, because a graph has views of the result built in, and may run on inputs of any
// strides.
//
// `rule` is one of kMatchNames, and so means the same whichever Pillow is installed. It cannot be
// called `match`: Inductor fails on an op that writes to a tensor and has an argument of that name.
#include "core/dtype.h"
#include "core/strides.h"
#include "torch/images.h"
#include "torch/run.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  m.def(
      "resize(Tensor input, SymInt[2] size, str interpolation=\"bilinear\", bool antialias=True, "
      "bool? channels_last=None, str rule=\"none\") -> Tensor");
  m.def(
      "resize_into(Tensor input, Tensor(a!) out, str interpolation=\"bilinear\", "
      "bool antialias=True, str rule=\"none\") -> ()");
  m.def(
      "resize_nearest(Tensor input, SymInt[2] size, str coordinates=\"asymmetric\", "
      "str rounding=\"floor\", bool? channels_last=None) -> Tensor");
  // The general linear map, on as many axes as `size` has values. `scales` is empty, or the source
  // pixels per output pixel on each. With `transpose` it is the gradient of the same call, and
  // `size` is that call's input size. `threads` says whether the CPU may use torch's.
  m.def(
      "resample(Tensor input, SymInt[] size, str interpolation, bool antialias, str coordinates, "
      "str rounding, float[] scales, bool transpose, bool? channels_last=None, "
      "str rule=\"none\", bool threads=True) -> Tensor");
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

Tensor resized(const Tensor& input, DimsView size, std::optional<bool> channels_last,
               const tvr_request& request, const Axes& axes = {}, bool threads = true) {
  const DimsView in_sizes = sizes_of(input);
  const tvr_dtype dtype = dtype_of(input, "input");
  check_input(in_sizes, dtype, axes.count);
  check_sides(size, axes.count, "size");
  Dims sizes(in_sizes.begin(), in_sizes.end());
  std::ranges::copy(size, sizes.end() - axes.count);
  check_limits(sizes, dtype, "the result", axes.count);
  const bool interleaved =
      channels_last ? *channels_last : has_adjacent_channels(input, false, axes.count);
  Tensor out =
      allocate(sizes, dense_strides(sizes, interleaved, axes.count), dtype, place_of(input));
  run(input, out, request, axes, threads);
  return out;
}

Tensor resize(const Tensor& input, const Dims& size, const Text& interpolation, bool antialias,
              std::optional<bool> channels_last, const Text& rule) {
  return resized(input, size, channels_last, parse_request(interpolation, antialias, rule));
}

Tensor resize_nearest(const Tensor& input, const Dims& size, const Text& coordinates,
                      const Text& rounding, std::optional<bool> channels_last) {
  tvr_request request = make_request(TVR_NEAREST_FLOOR, false, TVR_MATCH_NONE);
  parse_positions(coordinates, rounding, request.options);
  return resized(input, size, channels_last, request);
}

Tensor resample(const Tensor& input, const Dims& size, const Text& interpolation, bool antialias,
                const Text& coordinates, const Text& rounding, const std::vector<double>& scales,
                bool transpose, std::optional<bool> channels_last, const Text& rule, bool threads) {
  tvr_request request = parse_request(interpolation, antialias, rule);
  parse_positions(coordinates, rounding, request.options);
  request.options.transpose = transpose;
  Axes axes{size.size()};
  require(axes.count >= 1 && axes.count <= 3, "size must hold 1, 2 or 3 values, got ", size.size());
  require(scales.empty() || scales.size() == axes.count, "scales must be empty or hold ",
          axes.count, " values, got ", scales.size());
  std::ranges::reverse_copy(scales, axes.scales.begin());
  return resized(input, size, channels_last, request, axes, threads);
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

}  // namespace

TVR_KERNELS(m) {
  m.impl("resize", boxed<resize>);
  m.impl("resize_into", boxed<resize_into>);
  m.impl("resize_nearest", boxed<resize_nearest>);
  m.impl("resample", boxed<resample>);
}

}  // namespace tvr::op
