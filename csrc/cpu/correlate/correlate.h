// Correlation on the CPU.
#pragma once

#include "core/correlation.h"

namespace tvr::cpu {

void correlate(const Correlation& job, const tvr_threads& threads);

}  // namespace tvr::cpu
