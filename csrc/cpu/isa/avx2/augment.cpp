#include "cpu/isa/avx2/avx2.h"

TVR_BEGIN_TARGET(TVR_AVX2)

#include "cpu/augment/rows.h"

namespace tvr::cpu::avx2 {
namespace {

struct Set {
  static constexpr int kBytes = 32;
};

}  // namespace

[[gnu::flatten]] void augment_row(const AugmentPass& pass, int32_t y) {
  AugmentedRow<Set>(pass, y).run();
}

}  // namespace tvr::cpu::avx2

TVR_END_TARGET
