#include <cstring>

#include "cpu/gather/convert.h"
#include "cpu/isa/portable/portable.h"

namespace tvr::cpu::portable {
namespace {

struct Portable;

void copy(const char* source, char* target, int64_t bytes, int64_t) {
  std::memcpy(target, source, bytes);
}

}  // namespace

GatherKernels gather_kernels() {
  return {"gather_portable", nullptr, copy, Converter<Portable>::select};
}

}  // namespace tvr::cpu::portable
