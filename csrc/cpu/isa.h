// Which instruction set the CPU kernels use.
#pragma once

#include "core/probe.h"

namespace tvr::cpu {

// Whether to run kernels that need AVX2, FMA and F16C. Tests turn them off by forcing "portable".
inline bool use_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("f16c") && !probe::forced("portable");
#else
  return false;
#endif
}

}  // namespace tvr::cpu
