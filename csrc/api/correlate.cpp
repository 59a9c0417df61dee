// The entry point for correlation.
#include "api/context.h"
#include "api/tensor.h"
#include "cpu/backend.h"
#include "cuda/correlate/plan.h"

using namespace tvr;
using namespace tvr::api;

namespace {

void check_side(const char* side, int32_t in, int32_t kernel, int32_t out) {
  require(kernel <= in, "kernel: ", side, " is ", kernel, ", which is larger than the input's ",
          in);
  require(out == in - kernel + 1, "out: ", side, " must be ", in - kernel + 1, ", got ", out);
}

Correlation check_correlation(const Tensor& in, const Tensor& kernel, const Tensor& out) {
  require(is_floating(in.dtype) && is_tuned(in.dtype),
          "in: dtype must be float16, bfloat16 or float32, got ", dtype_name(in.dtype));
  for (const auto& [other, name] : {std::pair{&kernel, "kernel"}, std::pair{&out, "out"}}) {
    require(other->device == in.device, name, ": the device differs from the input's");
    require(other->dtype == in.dtype, name, ": dtype is ", dtype_name(other->dtype),
            " but the input's is ", dtype_name(in.dtype));
  }
  require(kernel.images == 1, "kernel: must hold one image, but holds ", kernel.images);
  require(out.images == in.images, "out: holds ", out.images, " images but the input holds ",
          in.images);
  check_side("the channel count", in.channels, kernel.channels, out.channels);
  check_side("the height", in.height, kernel.height, out.height);
  check_side("the width", in.width, kernel.width, out.width);
  require(out.view.x == 1 || out.width == 1, "out: the values of a row must be adjacent in memory");
  return {in.device,
          in.dtype,
          in.view,
          kernel.view,
          out.view,
          in.images,
          {kernel.channels, kernel.height, kernel.width},
          {out.channels, out.height, out.width}};
}

}  // namespace

tvr_status tvr_correlate(tvr_handle handle, void* stream, const tvr_tensor* in,
                         const tvr_tensor* kernel, const tvr_tensor* out) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    const auto checked = [](const tvr_tensor* tensor, const char* name) {
      return check_tensor(deref(tensor, name), {name});
    };
    const Tensor source = checked(in, "in"), weights = checked(kernel, "kernel");
    const Correlation job = check_correlation(source, weights, checked(out, "out"));
    check_stream(job.device, stream);
    if (job.device.type == TVR_DEVICE_CUDA) {
      cuda::correlate(job, stream);
    } else {
      cpu::correlate(job, context.threads);
    }
  });
}
