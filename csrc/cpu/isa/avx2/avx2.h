// Kernels for AVX2, FMA and F16C.
#pragma once

#include <immintrin.h>

#include "cpu/isa/isa.h"
#include "cpu/isa/target.h"

#define TVR_AVX2 "avx2,fma,f16c"

namespace tvr::cpu::avx2 {

FilterKernels<float> filter_kernels(const Store& store);
FilterKernels<double> filter_float64_kernels(const Store& store);
FixedKernels fixed_kernels();
void blend_two_taps(const TapTable& table, const RowPair& pair, uint8_t* target);
GatherKernels gather_kernels();
void correlate(const CorrelationPlan& plan, Queue& tiles);
void augment_row(const AugmentPass& pass, int32_t y);

}  // namespace tvr::cpu::avx2
