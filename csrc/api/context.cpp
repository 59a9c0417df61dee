#include "api/context.h"

#include <cstdio>

using namespace tvr;
using namespace tvr::api;

namespace {

// Fixed in size, so that running out of memory can be reported.
thread_local char last_error[512];

}  // namespace

tvr_status api::report(tvr_status status, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

const char* tvr_last_error(void) { return last_error; }

tvr_status tvr_create(tvr_handle* handle, const tvr_threads* threads) {
  return guarded([&] {
    tvr_handle& result = deref(handle, "handle");
    require(threads == nullptr || (threads->count != nullptr && threads->parallel_for != nullptr),
            "threads: count and parallel_for must both be set");
    result = new tvr_context{threads != nullptr ? *threads : tvr_threads{}};
  });
}

void tvr_destroy(tvr_handle handle) { delete handle; }

const char* tvr_cuda_architectures(void) {
#ifdef TVR_CUDA_ARCHITECTURES
  return TVR_CUDA_ARCHITECTURES;
#else
  return "";
#endif
}
