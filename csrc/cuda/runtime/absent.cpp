// The runtime of a build without the .cu files. Work is checked and planned, and then refused.
#ifndef TVR_CUDA_ARCHITECTURES

#include "cuda/augment/task.h"
#include "cuda/correlate/plan.h"
#include "cuda/jpeg/task.h"
#include "cuda/runtime/runtime.h"
#include "cuda/task.h"

namespace tvr::cuda {

bool can_address(tvr_device_type type) { return type == TVR_DEVICE_CUDA; }
Gpu describe_gpu(int32_t) { return {}; }
Obstacle obstacle_on(int32_t) { return Obstacle::kNoKernels; }

DeviceGuard::DeviceGuard(int32_t) {
  fail(
      TVR_ERROR_NOT_BUILT,
      "this build of tvresize has no CUDA kernels. With nvcc on the PATH or CUDA_HOME set, rebuild "
      "it in its source folder: TVRESIZE_CUDA=1 pip install --force-reinstall --no-deps .");
}

// Only the holder of a DeviceGuard gets here.
DeviceGuard::~DeviceGuard() { (void)previous_context_, (void)switched_; }
void launch_upload(std::span<const Task>, std::initializer_list<std::span<const std::byte>>, void*,
                   void*) {}
void launch_correlation(const Correlation&, const CorrelatePlan&, uint32_t, void*) {}
void augmenter::clear(augment::Census*, int32_t, void*) {}
void augmenter::sweep(const Task&, Round, void*) {}
void augmenter::tabulate(const Task&, Round, void*) {}
void decoder::build_tables(Files, int32_t, void*) {}
void decoder::find_blocks(Files, Shares, int32_t, void*) {}
void decoder::sum_dc(Files, Shares, void*) {}
void decoder::transform(Files, Shares, void*) {}
void decoder::colour(Files, Shares, void*) {}

}  // namespace tvr::cuda

#endif
