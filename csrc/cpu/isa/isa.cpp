#include "cpu/isa/isa.h"

#include <vector>

#include "core/probe.h"
#include "cpu/isa/portable/portable.h"

#ifdef __x86_64__
#include <cpuid.h>

#include "cpu/isa/avx2/avx2.h"
#include "cpu/isa/avx512_vnni/avx512_vnni.h"
#endif

namespace tvr::cpu {
namespace {

// From worst to best. Each is the one before, with the kernels that it does better.
std::vector<Isa> supported_sets() {
  Isa isa{.name = "portable",
          .filter = portable::filter_kernels<float>,
          .small_filter = portable::filter_kernels<float>,
          .filter_float64 = portable::filter_kernels<double>,
          .fixed = portable::fixed_kernels(),
          .two_taps = {"two_taps_portable", nullptr},
          .gather = portable::gather_kernels(),
          .lookup = {"lookup_portable", {}},
          .correlate = {"correlate_portable", portable::correlate},
          .augment = {"augment_portable", portable::augment_row}};
  std::vector<Isa> sets{isa};
#ifdef __x86_64__
  unsigned eax, ebx, ecx, edx;  // older clangs have no name for F16C in __builtin_cpu_supports
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
  if (!f16c || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
  isa.name = "avx2";
  isa.filter = isa.small_filter = avx2::filter_kernels;
  isa.filter_float64 = avx2::filter_float64_kernels;
  isa.fixed = avx2::fixed_kernels();
  isa.two_taps = {"two_taps_avx2", avx2::blend_two_taps};
  isa.gather = avx2::gather_kernels();
  isa.correlate = {"correlate_avx2", avx2::correlate};
  isa.augment = {"augment_avx2", avx2::augment_row};
  sets.push_back(isa);

  if (!__builtin_cpu_supports("avx512bw")) return sets;
#ifndef TVR_EMULATE_VNNI
  if (!__builtin_cpu_supports("avx512vnni")) return sets;
#endif
  isa.name = "avx512_vnni";
  isa.filter = avx512_vnni::filter_kernels;
  isa.fixed = avx512_vnni::fixed_kernels();
  isa.lookup = avx512_vnni::lookup_kernel();
  isa.augment = {"augment_avx512_vnni", avx512_vnni::augment_row};
  sets.push_back(isa);
#endif
  return sets;
}

}  // namespace

const Isa& current_isa() {
  static const std::vector<Isa> supported = supported_sets();
  for (const Isa& isa : supported) {
    if (probe::forced(isa.name)) return isa;
  }
  return supported.back();
}

}  // namespace tvr::cpu
