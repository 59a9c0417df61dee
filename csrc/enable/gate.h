// Which calls of torch's ops our kernels may take.
//
// A forward op is ours only while its thread is inside a routed `interpolate`, which opens the
// gate. So graphs, scripts and pooling layers keep torch's values, and a call is counted once. A
// backward op runs later and on another thread, so one switch decides for the whole process.
#pragma once

#include "enable/call.h"

namespace tvr::enable {

struct Gate {
  bool is_open = false;
  std::optional<Verdict> verdict;  // on the latest op since it was opened
};

// This thread's.
TVR_API Gate& gate();

TVR_API extern std::atomic<bool> takes_gradients;

}  // namespace tvr::enable
