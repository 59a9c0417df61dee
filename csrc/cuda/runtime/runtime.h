// The little of the CUDA runtime that host code needs, without its headers. A build without the
// .cu files has absent.cpp instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "core/error.h"

namespace tvr::cuda {

inline constexpr size_t kWorkspaceAlignment = 16;

// Whether kernels can read and write memory of this kind.
bool can_address(tvr_device_type type);

// What planning needs to know of a GPU.
struct Gpu {
  int32_t multiprocessors = 1;
  int32_t shared_bytes = 64 * 1024;  // of each
  // Of the code that it will run, as major * 10 + minor. An older build runs older code on it.
  int32_t capability = 75;
};

// A device that cannot be asked gets the defaults, so that arguments are checked first and
// DeviceGuard is left to report why.
Gpu describe_gpu(int32_t device);

// What keeps this build's kernels off a GPU for good.
enum class Obstacle { kUnknown, kNone, kNoKernels, kOldDriver };

// The first call for a device loads the kernels there. Another fault, such as a lack of memory,
// leaves the answer unknown.
Obstacle obstacle_on(int32_t device);

// Whether a launch may have 32,764 bytes of arguments. Drivers before 530 allow 4,096.
bool takes_long_arguments();

// Makes a device current for a scope, and then gives the thread back its context, or lack of one.
class DeviceGuard {
 public:
  explicit DeviceGuard(int32_t device);
  ~DeviceGuard();
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  void* previous_context_ = nullptr;
  bool switched_ = false;
};

// Throws if the launch just made was refused.
void check_launch(const char* kernel);

// Copies `tasks` to `device`, and after them `pieces` of host memory, each from a multiple of 16
// bytes. They travel inside kernel arguments: unlike a memcpy, that neither waits nor reads the
// host's memory again when a captured graph replays.
void launch_upload(std::span<const class Task> tasks,
                   std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream);

}  // namespace tvr::cuda
