// The op that resizes images of different sizes, each into a tensor of its own.
#include "core/dtype.h"
#include "torch/batch.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // `sizes` and `max_size` are as in ResultSizes. `channels_last` holds each result's memory
  // format; only a call that no graph records may leave that to the strides.
  m.def(
      "resize_list(Tensor[] images, SymInt[]? sizes, str interpolation, bool antialias, "
      "str layout, int[]? channels_last, str rule=\"none\", SymInt max_size=0) -> Tensor[]");
}

namespace tvr::op {
namespace {

// Gives each job's `out` its shape, and refuses results that are too large together.
void set_shapes(std::span<tvr_job> jobs, const ResultSizes& sizes) {
  int64_t total = 0;
  for_each_image(jobs.size(), [&](size_t i) {
    int64_t* shape = (jobs[i].out = jobs[i].in).shape;
    const Sides sides = sizes.of(i, {shape[2], shape[3]});
    shape[2] = sides.height;
    shape[3] = sides.width;
    int64_t values = 0;
    require(!__builtin_mul_overflow(sides.height * sides.width, shape[1], &values) &&
                !__builtin_add_overflow(total, values, &total),
            "the result is too large: its size overflows 64 bits");
  });
  check_bytes({&total, 1}, jobs[0].in.dtype, "the result");
}

// Gives `out` dense memory of its own, which is [C, H, W] to torch, or [H, W, C] if `hwc`.
Tensor allocate_image(tvr_tensor& out, bool interleaved, bool hwc) {
  const int64_t channels = out.shape[1], height = out.shape[2], width = out.shape[3];
  std::array sizes{channels, height, width};
  std::array strides = interleaved ? std::array<int64_t, 3>{1, width * channels, channels}
                                   : std::array<int64_t, 3>{height * width, width, 1};
  for (int d = 0; d < 3; ++d) out.strides[d + 1] = strides[d] * element_size(out.dtype);
  std::ranges::rotate(sizes, sizes.begin() + hwc);
  std::ranges::rotate(strides, strides.begin() + hwc);
  Tensor image = allocate(sizes, strides, out.dtype, {out.device_type, out.device_index});
  out.data = image.data_ptr();
  return image;
}

std::vector<Tensor> resize_list(const std::vector<Tensor>& images,
                                const OptionalList<int64_t>& sizes, const Text& interpolation,
                                bool antialias, const Text& layout,
                                const OptionalList<int64_t>& channels_last, const Text& rule,
                                int64_t max_size) {
  const tvr_request request = parse_request(interpolation, antialias, rule);
  Sources sources(images, layout, Items::kStills);
  set_shapes(sources.jobs, {sizes, max_size, images.size()});
  require(channels_last.empty() || channels_last.size() == images.size(), "channels_last has ",
          channels_last.size(), " values for ", images.size(), " images");

  sources.locate();
  std::vector<Tensor> results;
  results.reserve(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    const bool interleaved =
        channels_last.empty() ? is_interleaved(images[i], sources.hwc()) : channels_last[i] != 0;
    results.push_back(allocate_image(sources.jobs[i].out, interleaved, sources.hwc()));
  }
  submit(sources.jobs, request);
  return results;
}

}  // namespace

TVR_KERNELS(m) { m.impl("resize_list", boxed<resize_list>); }

}  // namespace tvr::op
