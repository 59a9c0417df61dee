#include "cpu/threads.h"

#include <algorithm>
#include <exception>

#include "core/float_mode.h"
#include "core/probe.h"

namespace tvr::cpu {

int64_t available_threads(const tvr_threads& threads) {
  return threads.count != nullptr ? threads.count(threads.pool) : 1;
}

void share(const tvr_threads& threads, int64_t count, double cost,
           const std::function<void(Queue&)>& drain) {
  Queue queue(count);
  const auto useful = static_cast<int64_t>(std::min<double>(cost / kLeastShare, count));
  const int64_t used = useful > 1 ? std::min(useful, available_threads(threads)) : 1;
  if (used <= 1) return drain(queue);

  // A parallel-for need not let exceptions through.
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  auto body = [&]() noexcept {
    try {
      const DefaultFloatMode mode;
      drain(queue);
    } catch (...) {
      queue.cancel();
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  probe::note("threads");
  threads.parallel_for(
      threads.pool, used,
      [](int64_t, int64_t, void* shared) { (*static_cast<decltype(body)*>(shared))(); }, &body);
  if (error) std::rethrow_exception(error);
}

}  // namespace tvr::cpu
