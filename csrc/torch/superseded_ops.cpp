// Ops that no function calls, but that programs saved with release 0.1 hold. They never change.
#include "core/dtype.h"
#include "torch/batch.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // As resize_list, with the results one after another in one flat tensor.
  m.def(
      "resize_batch(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, "
      "str layout) -> Tensor");
  // The same, cut into views. torch.jit.trace recorded this one.
  m.def(
      "_resize_batch_eager(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, "
      "str layout) -> Tensor[]");
}

namespace tvr::op {
namespace {

Tensor resize_into_flat(const std::vector<Tensor>& images, Sources& sources, const Dims& sizes,
                        const tvr_request& request) {
  const ResultSizes sides(sizes, sources);
  const tvr_dtype dtype = sources.first().dtype;
  sources.locate();
  Tensor flat = allocate(Dims{sides.total()}, Dims{1}, dtype, sources.place());
  void* next = flat.data_ptr();
  for (size_t i = 0; i < images.size(); ++i) {
    tvr_job& job = sources.jobs[i];
    const bool interleaved = has_adjacent_channels(images[i], sources.hwc());
    job.out = dense_result(job.in, sides[i], dtype, interleaved);
    next = put_at(job.out, next);
  }
  submit(sources.jobs, request);
  return flat;
}

Tensor view_of(const Tensor& flat, const tvr_tensor& image, bool hwc) {
  const auto [sizes, strides] = geometry_of(image, hwc);
  const int64_t bytes = static_cast<char*>(image.data) - static_cast<char*>(flat.data_ptr());
  AtenTensorHandle view = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch__reinterpret_tensor(flat.get(), 3, sizes.data(), strides.data(),
                                                        bytes / element_size(image.dtype), &view));
  return Tensor(view);
}

Tensor resize_batch(const std::vector<Tensor>& images, const Dims& sizes, const Text& interpolation,
                    bool antialias, const Text& layout) {
  Sources sources(images, layout, Items::kStills);
  return resize_into_flat(images, sources, sizes, parse_request(interpolation, antialias));
}

std::vector<Tensor> resize_batch_eager(const std::vector<Tensor>& images, const Dims& sizes,
                                       const Text& interpolation, bool antialias,
                                       const Text& layout) {
  Sources sources(images, layout, Items::kStills);
  const Tensor flat =
      resize_into_flat(images, sources, sizes, parse_request(interpolation, antialias));
  std::vector<Tensor> views;
  for (const tvr_job& job : sources.jobs) views.push_back(view_of(flat, job.out, sources.hwc()));
  return views;
}

void register_kernels(torch::stable::detail::StableLibrary& m) {
  m.impl("resize_batch", boxed<resize_batch>);
  m.impl("_resize_batch_eager", boxed<resize_batch_eager>);
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { register_kernels(m); }
STABLE_TORCH_LIBRARY_IMPL(tvresize, CUDA, m) { register_kernels(m); }

}  // namespace tvr::op
