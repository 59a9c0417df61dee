#include <cuda_runtime.h>

#include "cuda/runtime.h"

namespace tvr::cuda {
namespace {

void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // so that the next call starts clean
  const bool callers = error == cudaErrorInvalidDevice || error == cudaErrorInvalidResourceHandle;
  const tvr_status status = callers                              ? TVR_ERROR_INVALID_ARGUMENT
                            : error == cudaErrorMemoryAllocation ? TVR_ERROR_OUT_OF_MEMORY
                                                                 : TVR_ERROR_INTERNAL;
  const char* advice = "";
  if (error == cudaErrorNoKernelImageForDevice) {
    advice = ". Rebuild with this GPU in TORCH_CUDA_ARCH_LIST";
  } else if (error == cudaErrorInsufficientDriver) {
    advice = ". Update the driver, or rebuild with CUDA_HOME naming a toolkit that it supports";
  }
  fail(status, action, ": ", cudaGetErrorString(error), advice);
}

}  // namespace

int multiprocessor_count(int32_t device) {
  int count = 1;
  if (cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device) != cudaSuccess) {
    cudaGetLastError();
  }
  return count;
}

DeviceGuard::DeviceGuard(int32_t device) : device_(device) {
  check(cudaGetDevice(&previous_), "starting CUDA");
  if (previous_ != device_) check(cudaSetDevice(device_), "device_index");
}

DeviceGuard::~DeviceGuard() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

}  // namespace tvr::cuda
