// Kernels for AVX-512 with its byte and word instructions and its dot products (BW and VNNI).
#pragma once

#pragma GCC diagnostic push
#ifndef __clang__  // GCC 12 warns about its own AVX-512 functions
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "cpu/isa/isa.h"
#include "cpu/isa/target.h"

// A test build defines TVR_EMULATE_VNNI, to run these kernels on a processor that lacks only VNNI.
#ifdef TVR_EMULATE_VNNI
#define TVR_AVX512_VNNI "avx512f,avx512bw"
#else
#define TVR_AVX512_VNNI "avx512f,avx512bw,avx512vnni"
#endif

namespace tvr::cpu::avx512_vnni {

FilterKernels<float> filter_kernels(const Store& store);
FixedKernels fixed_kernels();
LookupKernel lookup_kernel();
void augment_row(const AugmentPass& pass, int32_t y);

}  // namespace tvr::cpu::avx512_vnni
