// The store step for values that were only picked, a row at a time.
#pragma once

#include <cstdint>

#include "core/store.h"

namespace tvr::cpu {

// Stores `count` adjoining elements of one channel, `step` elements apart. `store` converts them to
// a floating type, and has no lookup.
void convert_row(const Store& store, const void* elements, int64_t count, int32_t channel,
                 void* target, int64_t step);

}  // namespace tvr::cpu
