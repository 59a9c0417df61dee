// Kernels for any processor, on the compiler's own 16-byte vectors: SSE2 on x86 and NEON on Arm.
#pragma once

#include "cpu/isa/isa.h"

namespace tvr::cpu::portable {

// Real is float for the tuned source types, or double for any.
template <class Real>
FilterKernels<Real> filter_kernels(const Store& store);

FixedKernels fixed_kernels();
GatherKernels gather_kernels();
void correlate(const CorrelationPlan& plan, Queue& tiles);
void augment_row(const AugmentPass& pass, int32_t y);

}  // namespace tvr::cpu::portable
