#ifdef __x86_64__

#include "cpu/isa/avx512_vnni/avx512_vnni.h"

namespace tvr::cpu::avx512_vnni {

bool extend(Isa& isa) {
  if (!__builtin_cpu_supports("avx512bw")) return false;
#ifndef TVR_EMULATE_VNNI
  if (!__builtin_cpu_supports("avx512vnni")) return false;
#endif
  isa.name = "avx512_vnni";
  isa.filter = filter_kernels;
  isa.fixed = fixed_kernels();
  isa.lookup = lookup_kernel();
  return true;
}

}  // namespace tvr::cpu::avx512_vnni

#endif  // __x86_64__
