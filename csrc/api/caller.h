// For the C++ that calls the C API: the torch ops and the Python binding.
#pragma once

#include "core/error.h"

namespace tvr {

// Throws the C API's message unless `status` is success.
inline void check(tvr_status status) {
  if (status != TVR_SUCCESS) fail(status, tvr_last_error());
}

inline tvr_handle create_handle(const tvr_threads* threads) {
  tvr_handle handle = nullptr;
  check(tvr_create(&handle, threads));
  return handle;
}

// A request that has no jobs yet.
inline tvr_request make_request(tvr_interpolation interpolation, bool antialias, tvr_match match) {
  tvr_request request{};
  request.request_size = sizeof(tvr_request);
  request.job_size = sizeof(tvr_job);
  request.match = match;
  request.options.interpolation = interpolation;
  request.options.antialias = antialias;
  return request;
}

}  // namespace tvr
