// Shares numbered pieces of work among the threads that the caller lends.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "tvresize.h"

namespace tvr::cpu {

// Costs are in multiply-adds, roughly. Less work than this does not repay waking a thread.
inline constexpr double kLeastShare = 400'000;

// Hands out the numbers below `count`, once each. Threads take them as they come free, which evens
// out bad estimates and busy cores.
class Queue {
 public:
  explicit Queue(int64_t count) : count_(count) {}

  std::optional<int64_t> take() {
    const int64_t index = next_++;
    return index < count_ ? std::optional(index) : std::nullopt;
  }
  void cancel() { next_ = count_; }

 private:
  const int64_t count_;
  std::atomic<int64_t> next_{0};
};

// 1 if the caller lends none.
int64_t available_threads(const tvr_threads& threads);

// Calls `drain` on as many threads as `cost` repays, with one queue of `count` numbers for all.
// Throws the first exception that any of them does.
void share(const tvr_threads& threads, int64_t count, double cost,
           const std::function<void(Queue&)>& drain);

}  // namespace tvr::cpu
