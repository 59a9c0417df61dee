#include "torch/run.h"

#include "core/dtype.h"
#include "torch/images.h"

namespace tvr::op {
namespace {

tvr_job first_job(const Tensor& in, const Tensor& out, const Axes& axes) {
  tvr_job job{};
  job.in = describe_plane(in, "input", axes.count);
  job.out = describe_plane(out, "out", axes.count);
  job.x.scale = axes.scales[0];
  job.y.scale = axes.scales[1];
  if (axes.count == 3) {
    const int64_t d = in.dim() - 3, size = element_size(job.in.dtype);
    job.depth = {in.size(d), out.size(d), stride_of(in, d) * size, stride_of(out, d) * size,
                 axes.scales[2]};
  }
  return job;
}

// One job for each run of images that lie at even steps in both tensors. Usually that is all.
std::vector<tvr_job> split(const Tensor& in, const Tensor& out, const Axes& axes) {
  const DimsView sizes = sizes_of(in), in_strides = strides_of(in), out_strides = strides_of(out);
  size_t outer = sizes.size() - axes.count - 1;
  int64_t images = 1, in_step = 1, out_step = 1;
  for (; outer > 0; --outer) {
    const size_t d = outer - 1;
    if (images == 1) {
      in_step = in_strides[d];
      out_step = out_strides[d];
    } else if (sizes[d] > 1 &&
               (in_strides[d] != images * in_step || out_strides[d] != images * out_step)) {
      break;
    }
    images *= sizes[d];
  }
  std::vector<tvr_job> jobs{first_job(in, out, axes)};
  set_images(jobs[0].in, images, in_step);
  set_images(jobs[0].out, images, out_step);

  while (outer-- > 0) {
    const size_t inner = jobs.size();
    for (int64_t index = 1; index < sizes[outer]; ++index) {
      for (size_t i = 0; i < inner; ++i) {
        tvr_job job = jobs[i];
        advance(job.in, index * in_strides[outer]);
        advance(job.out, index * out_strides[outer]);
        jobs.push_back(job);
      }
    }
  }
  return jobs;
}

}  // namespace

void run(const Tensor& input, const Tensor& out, const tvr_request& request, const Axes& axes,
         bool threads) {
  if (out.numel() == 0) return submit({}, request);
  const Tensor source = addressable(input);
  submit(split(source, out, axes), request, threads);
}

}  // namespace tvr::op
