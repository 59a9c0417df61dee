// The ops' arguments in the C API's terms.
#pragma once

#include "torch/bridge.h"

namespace tvr::op {

// A request that has no jobs yet.
tvr_request parse_request(const Text& interpolation, bool antialias, const Text& rule);

void parse_positions(const Text& coordinates, const Text& rounding, tvr_options& options);

// Throws unless `size` is a height and a width that the C API accepts.
void check_size(DimsView size, const char* name);

// Throws if a tensor of shape [..., C, *axes] is past the C API's limits, and not empty.
void check_limits(DimsView sizes, tvr_dtype dtype, const char* name, size_t axes = 2);

// The last three dimensions of `tensor`, as one NCHW image. They are [C, H, W], or [H, W, C] if
// `hwc`.
tvr_tensor describe(const Tensor& tensor, const char* name, bool hwc = false);

// The same for the last dimensions, [C, *axes], of a line, an image or a volume. A line is an image
// of height 1, and of a volume this is the first plane.
tvr_tensor describe_plane(const Tensor& tensor, const char* name, size_t axes);

// A contiguous tensor of shape [256] or [C, 256], as the dense plane that the C API wants.
tvr_tensor describe_lookup(const Tensor& entries);

// Sets the image count, and the stride between images in elements.
void set_images(tvr_tensor& tensor, int64_t count, int64_t stride);

void advance(tvr_tensor& tensor, int64_t elements);

// Whether there are several channels, and they are innermost in memory. An op that is not told its
// result's memory format goes by this, and exported programs depend on that.
bool has_adjacent_channels(const Tensor& tensor, bool hwc = false, size_t axes = 2);

// The functions' rule for the result's memory format, as in _arguments/images.py: the same, except
// for a [..., C, 1, 1] tensor with the strides of a contiguous one.
bool is_interleaved(const Tensor& tensor, bool hwc = false);

}  // namespace tvr::op
