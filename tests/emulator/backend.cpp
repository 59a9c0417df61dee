// A stand-in for the CPU back end that sends all work to the emulated device.
#include "cpu/backend.h"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "cuda/backend.h"

namespace tvr {

void cpu::run(std::span<const Request> requests, const tvr_threads&) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  // Exactly what the plan asks for, which no query's answer may fall short of.
  std::vector<char> workspace;
  const auto allocate = [](void* pool, size_t size) -> void* {
    auto& bytes = *static_cast<std::vector<char>*>(pool);
    bytes.assign(size, -1);  // a NaN in any floating type
    return bytes.data();
  };
  const tvr_allocator allocator{allocate, &workspace};
  cuda::run({requests.begin(), requests.end()}, nullptr, nullptr, &allocator);
  if (workspace.size() > cuda::workspace_for({requests.begin(), requests.end()})) std::abort();
}

}  // namespace tvr
