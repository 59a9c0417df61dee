#include "cpu/augment/rows.h"
#include "cpu/isa/portable/portable.h"

namespace tvr::cpu::portable {
namespace {

struct Set {
  static constexpr int kBytes = 16;
};

}  // namespace

[[gnu::flatten]] void augment_row(const AugmentPass& pass, int32_t y) {
  AugmentedRow<Set>(pass, y).run();
}

}  // namespace tvr::cpu::portable
