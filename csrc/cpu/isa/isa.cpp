#include "cpu/isa/isa.h"

#include <vector>

#include "core/probe.h"
#include "cpu/isa/avx2/avx2.h"
#include "cpu/isa/avx512_vnni/avx512_vnni.h"
#include "cpu/isa/portable/portable.h"

namespace tvr::cpu {
namespace {

// From worst to best. Each is given the table so far, and puts in its name and the kernels that it
// does better. It returns false instead if the processor lacks its instructions.
constexpr bool (*kSets[])(Isa&) = {
    portable::extend,
#ifdef __x86_64__
    avx2::extend,
    avx512_vnni::extend,
#endif
};

std::vector<Isa> supported_sets() {
  std::vector<Isa> supported;
  Isa isa{};
  for (const auto extend : kSets) {
    if (extend(isa)) supported.push_back(isa);
  }
  return supported;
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
