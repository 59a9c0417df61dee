#include "torch/boxing.h"

#include <new>
#include <stdexcept>

namespace tvr::op {

// From torch 2.15 on, every exception reaches Python as a RuntimeError, and the stable ABI has no
// way to ask for another type. So the kind of error travels in the message.
void rethrow_for_python() {
  constexpr const char* kInvalid = "[tvresize: invalid] ";
  constexpr const char* kNoMemory = "[tvresize: memory] ";
  try {
    throw;
  } catch (const Error& error) {
    if (error.status == TVR_ERROR_INVALID_ARGUMENT) {
      throw std::invalid_argument(concat(kInvalid, error.what()));
    }
    const bool no_memory = error.status == TVR_ERROR_OUT_OF_MEMORY;
    throw std::runtime_error(concat(no_memory ? kNoMemory : "", error.what()));
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(concat(kNoMemory, "out of host memory"));
  }
}

}  // namespace tvr::op
