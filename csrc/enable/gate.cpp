#include "enable/gate.h"

#include <atomic>

namespace tvr::enable {
namespace {

std::atomic<bool> gradients{false};

}  // namespace

Gate& gate() {
  thread_local Gate own;
  return own;
}

bool takes_gradients() { return gradients; }
void take_gradients(bool take) { gradients = take; }

}  // namespace tvr::enable
