#ifdef __x86_64__

#include "cpu/isa/avx2/avx2.h"

#include <cpuid.h>

namespace tvr::cpu::avx2 {

bool extend(Isa& isa) {
  unsigned eax, ebx, ecx, edx;  // older clangs have no name for F16C in __builtin_cpu_supports
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
  if (!f16c || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return false;
  isa.name = "avx2";
  isa.filter = isa.small_filter = filter_kernels;
  isa.filter_float64 = filter_float64_kernels;
  isa.fixed = fixed_kernels();
  isa.gather = gather_kernels();
  isa.correlate = {"correlate_avx2", correlate};
  return true;
}

}  // namespace tvr::cpu::avx2

#endif  // __x86_64__
