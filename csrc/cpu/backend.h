// The CPU back end.
#pragma once

#include "core/job.h"

namespace tvr::cpu {

void run(const Request& request, const tvr_threads& threads);

}  // namespace tvr::cpu
