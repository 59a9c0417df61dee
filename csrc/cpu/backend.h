// The CPU back end.
#pragma once

#include "augment/plan.h"
#include "core/correlation.h"

namespace tvr::cpu {

void run(std::span<const Request> requests, const tvr_threads& threads);
void correlate(const Correlation& job, const tvr_threads& threads);
void augment(const augment::Batch& batch, const tvr_threads& threads);

}  // namespace tvr::cpu
