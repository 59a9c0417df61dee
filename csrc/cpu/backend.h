// The CPU back end.
#pragma once

#include "core/job.h"

namespace tvr::cpu {

void run(std::span<const Request> requests, const tvr_threads& threads);

}  // namespace tvr::cpu
