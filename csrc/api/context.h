// What every entry point of the C API shares.
#pragma once

#include <new>
#include <span>

#include "core/error.h"
#include "core/float_mode.h"
#include "core/job.h"

struct tvr_context {
  tvr_threads threads;  // all null for the calling thread alone
};

namespace tvr::api {

// Keeps `message` for tvr_last_error, and returns `status`.
tvr_status report(tvr_status status, const char* message) noexcept;

// Runs `body`, and turns whatever it throws into a status.
template <class Body>
tvr_status guarded(Body&& body) noexcept {
  const DefaultFloatMode mode;
  try {
    body();
    return TVR_SUCCESS;
  } catch (const Error& error) {
    return report(error.status, error.what());
  } catch (const std::bad_alloc&) {
    return report(TVR_ERROR_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return report(TVR_ERROR_INTERNAL, error.what());
  }
}

template <class T>
T& deref(T* pointer, const char* name) {
  require(pointer != nullptr, name, " is null");
  return *pointer;
}

template <class T>
std::span<T> check_array(T* entries, int64_t count, const char* name) {
  require(count >= 0, name, ": count must not be negative, got ", count);
  require(entries != nullptr || count == 0, name, " is null");
  return {entries, static_cast<size_t>(count)};
}

inline void check_stream(Device device, const void* stream) {
  require(device.type == TVR_DEVICE_CUDA || stream == nullptr,
          "stream must be null for CPU tensors");
}

}  // namespace tvr::api
