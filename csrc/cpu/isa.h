// Which instruction set the CPU kernels use.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "core/probe.h"

namespace tvr::cpu {

// Whether to run kernels that need AVX2, FMA and F16C. Tests turn them off by forcing "portable".
inline bool use_avx2() {
#ifdef __x86_64__
  static const bool supported = [] {
    unsigned eax, ebx, ecx, edx;  // older clangs have no name for F16C in __builtin_cpu_supports
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
  }();
  return supported && !probe::forced("portable");
#else
  return false;
#endif
}

}  // namespace tvr::cpu
