// The op that resizes images of different sizes, each into a tensor of its own.
#include "torch/batch.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // `sizes` holds one (height, width) for all, or one per image. `channels_last` holds each
  // result's memory format; only a call that no graph records may leave that to the strides.
  m.def(
      "resize_list(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, "
      "str layout, int[]? channels_last, str rule=\"none\") -> Tensor[]");
}

namespace tvr::op {
namespace {

std::vector<Tensor> resize_list(const std::vector<Tensor>& images, const Dims& sizes,
                                const Text& interpolation, bool antialias, const Text& layout,
                                const OptionalList<int64_t>& channels_last, const Text& rule) {
  const tvr_request request = parse_request(interpolation, antialias, rule);
  Sources sources(images, layout, Items::kStills);
  const ResultSizes sides(sizes, sources);
  require(channels_last.empty() || channels_last.size() == images.size(), "channels_last has ",
          channels_last.size(), " values for ", images.size(), " images");

  sources.locate();
  std::vector<Tensor> results;
  results.reserve(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    tvr_job& job = sources.jobs[i];
    const bool interleaved =
        channels_last.empty() ? is_interleaved(images[i], sources.hwc()) : channels_last[i] != 0;
    job.out = dense_result(job.in, sides[i], job.in.dtype, interleaved);
    const Geometry result = geometry_of(job.out, sources.hwc());
    results.push_back(allocate(result.sizes, result.strides, job.in.dtype, sources.place()));
    job.out.data = results.back().data_ptr();
  }
  submit(sources.jobs, request);
  return results;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { m.impl("resize_list", boxed<resize_list>); }
STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { m.impl("resize_list", boxed<resize_list>); }

}  // namespace tvr::op
