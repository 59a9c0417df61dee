#include <cuda_runtime.h>
#include <dlfcn.h>

#include <atomic>
#include <string>

#include "cuda/runtime/runtime.h"

namespace tvr::cuda {
namespace {

Obstacle obstacle_behind(cudaError_t error) {
  switch (error) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorInvalidPtx:  // as that for sm_90a is on any other architecture
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled: return Obstacle::kNoKernels;
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorInvalidKernelImage: return Obstacle::kOldDriver;
    default: return Obstacle::kNone;
  }
}

std::string advice_on(Obstacle obstacle) {
  if (obstacle == Obstacle::kNoKernels) {
    return concat(". tvresize was built for ", tvr_cuda_architectures(),
                  ". Rebuild it with this GPU in TORCH_CUDA_ARCH_LIST");
  }
  return concat(". tvresize was built with CUDA ", CUDART_VERSION / 1000, ".",
                CUDART_VERSION % 1000 / 10,
                ". Update the driver, or rebuild with CUDA_HOME naming a toolkit no newer than the "
                "version that nvidia-smi shows");
}

struct Unusable : Error {
  Unusable(Obstacle cause, const std::string& message)
      : Error(TVR_ERROR_INTERNAL, message), obstacle(cause) {}
  Obstacle obstacle;
};

void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // so that the next call starts clean
  if (const Obstacle obstacle = obstacle_behind(error); obstacle != Obstacle::kNone) {
    throw Unusable(obstacle, concat("this GPU cannot run tvresize's kernels: ",
                                    cudaGetErrorString(error), advice_on(obstacle)));
  }
  const bool callers = error == cudaErrorInvalidDevice || error == cudaErrorInvalidResourceHandle;
  const tvr_status status = callers                              ? TVR_ERROR_INVALID_ARGUMENT
                            : error == cudaErrorMemoryAllocation ? TVR_ERROR_OUT_OF_MEMORY
                                                                 : TVR_ERROR_INTERNAL;
  fail(status, action, ": ", cudaGetErrorString(error));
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

int32_t capability_of_code(int32_t device) {
  const DeviceGuard guard(device);
  cudaFuncAttributes code{};
  check(cudaFuncGetAttributes(&code, empty_kernel), "loading the kernels");
  return code.ptxVersion;
}

}  // namespace

Obstacle obstacle_on(int32_t device) {
  static std::atomic<Obstacle> known[128];  // torch numbers its GPUs with an int8
  auto& answer = known[static_cast<uint32_t>(device) % std::size(known)];
  if (answer != Obstacle::kUnknown) return answer;
  try {
    capability_of_code(device);
    answer = Obstacle::kNone;
  } catch (const Unusable& error) {
    answer = error.obstacle;
  } catch (const Error&) {
    // It stays unknown.
  }
  return answer;
}

bool can_address(tvr_device_type type) { return type == TVR_DEVICE_CUDA; }

bool takes_long_arguments() {
  static const bool takes = [] {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version >= 12010;
  }();
  return takes;
}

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
  gpu.capability = capability_of_code(device);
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
