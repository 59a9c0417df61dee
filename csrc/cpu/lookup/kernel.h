// What a lookup asks of an instruction set.
#pragma once

#include <cstdint>

namespace tvr::cpu {

struct LookupKernel {
  const char* name;
  // For adjoining targets of 1, 2, 4 and 8 bytes. Null where the set has nothing faster than a
  // loop.
  void (*by_size[4])(const uint8_t* bytes, int64_t count, const void* entries, void* target);
};

}  // namespace tvr::cpu
