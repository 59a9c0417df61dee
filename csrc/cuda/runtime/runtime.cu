#include <cuda_runtime.h>
#include <dlfcn.h>

#include <string>

#include "cuda/runtime/runtime.h"

namespace tvr::cuda {
namespace {

void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // so that the next call starts clean
  const bool callers = error == cudaErrorInvalidDevice || error == cudaErrorInvalidResourceHandle;
  const tvr_status status = callers                              ? TVR_ERROR_INVALID_ARGUMENT
                            : error == cudaErrorMemoryAllocation ? TVR_ERROR_OUT_OF_MEMORY
                                                                 : TVR_ERROR_INTERNAL;
  std::string advice;
  if (error == cudaErrorNoKernelImageForDevice) {
    advice = ". Rebuild with this GPU in TORCH_CUDA_ARCH_LIST";
  } else if (error == cudaErrorInsufficientDriver) {
    advice = concat(". tvresize was built with CUDA ", CUDART_VERSION / 1000,
                    ". Update the driver, or rebuild with CUDA_HOME naming a toolkit of the major "
                    "version that nvidia-smi shows");
  }
  fail(status, action, ": ", cudaGetErrorString(error), advice);
}

// The driver's own functions. The runtime cannot say that a thread has no context, nor leave it so.
struct Driver {
  int (*get_context)(void**);
  int (*set_context)(void*);
};

// The runtime must have started, which loads the driver.
const Driver& driver() {
  static const Driver found = [] {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto find = [&]<class Function>(const char* name, Function*& function) {
      function = library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
      if (function == nullptr) fail(TVR_ERROR_INTERNAL, "libcuda.so.1 does not provide ", name);
    };
    Driver functions{};
    find("cuCtxGetCurrent", functions.get_context);
    find("cuCtxSetCurrent", functions.set_context);
    return functions;
  }();
  return found;
}

// Shows which of the built architectures the driver picks for a device.
__global__ void empty_kernel() {}

}  // namespace

Gpu describe_gpu(int32_t device) {
  thread_local int32_t known_device = -1;
  thread_local Gpu known;
  if (device == known_device) return known;
  Gpu gpu;
  const auto ask = [&](int32_t& value, cudaDeviceAttr attribute) {
    return cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess;
  };
  if (!ask(gpu.multiprocessors, cudaDevAttrMultiProcessorCount) ||
      !ask(gpu.shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor)) {
    cudaGetLastError();
    return {};
  }
  const DeviceGuard guard(device);
  cudaFuncAttributes code{};
  check(cudaFuncGetAttributes(&code, empty_kernel), "loading the kernels");
  gpu.capability = code.ptxVersion;
  known_device = device;
  return known = gpu;
}

DeviceGuard::DeviceGuard(int32_t device) {
  int current = 0;
  check(cudaGetDevice(&current), "starting CUDA");
  driver().get_context(&previous_context_);
  switched_ = previous_context_ == nullptr || current != device;
  if (switched_) check(cudaSetDevice(device), "device_index");
}

// cudaSetDevice would create a context on the previous device, which for a thread that had none is
// GPU 0.
DeviceGuard::~DeviceGuard() {
  if (switched_) driver().set_context(previous_context_);
}

void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

}  // namespace tvr::cuda
