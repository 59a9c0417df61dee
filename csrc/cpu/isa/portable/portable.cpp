#include "cpu/isa/portable/portable.h"

namespace tvr::cpu::portable {

bool extend(Isa& isa) {
  isa.name = "portable";
  isa.filter = isa.small_filter = filter_kernels<float>;
  isa.filter_float64 = filter_kernels<double>;
  isa.fixed = fixed_kernels();
  isa.gather = gather_kernels();
  isa.lookup = {"lookup_portable", {}};
  isa.correlate = {"correlate_portable", correlate};
  return true;
}

}  // namespace tvr::cpu::portable
