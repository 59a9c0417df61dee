// A stand-in for the CPU back end that sends all work to the emulated device.
#include "cpu/backend.h"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "cuda/augment/plan.h"
#include "cuda/backend.h"

namespace tvr {
namespace {

std::mutex one_at_a_time;

// Exactly what a plan asks for.
void* allocate(void* pool, size_t size) {
  auto& bytes = *static_cast<std::vector<char>*>(pool);
  bytes.assign(size, -1);  // a NaN in any floating type
  return bytes.data();
}

}  // namespace

void cpu::augment(const augment::Batch& batch, const tvr_threads&) {
  const std::lock_guard lock(one_at_a_time);
  std::vector<char> workspace;
  cuda::augmenter::run(batch, {allocate, &workspace}, nullptr);
}

void cpu::run(std::span<const Request> requests, const tvr_threads&) {
  const std::lock_guard lock(one_at_a_time);
  std::vector<char> workspace;  // no query's answer may fall short of it
  const tvr_allocator allocator{allocate, &workspace};
  cuda::run({requests.begin(), requests.end()}, nullptr, nullptr, &allocator);
  if (workspace.size() > cuda::workspace_for({requests.begin(), requests.end()})) std::abort();
}

}  // namespace tvr
