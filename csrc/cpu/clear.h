// Rows of zeros, for the gradients that consist mostly of those.
#pragma once

#include "cpu/part.h"

namespace tvr::cpu {

// Whether clear_rows() can take the part: each row of a plane, or of all its pixels, is one run.
bool has_dense_rows(const Part& part);

void clear_rows(const Part& part, tvr_dtype dtype, const Tile& tile);

}  // namespace tvr::cpu
