// The gradient of a steep reduction without antialias is mostly rows of zeros. The filter clears
// its target, which is faster than storing to it, and makes its bands of the other rows alone.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/filter/table.h"
#include "cpu/part.h"

namespace tvr::cpu {

// Whether at least half of the rows are empty, and clear_rows() can take the part.
bool is_sparse(const Part& part, const Store& store);

// A table of only the outputs whose windows are not empty. A band may start at any of them.
template <class Real>
struct SparseTable : Table<Real> {
  explicit SparseTable(const Outputs& outputs);

  size_t bytes() const { return Table<Real>::bytes() + places.size() * sizeof(int32_t); }

  // How many of the entries are for outputs before `o`.
  int64_t before(int64_t o) const { return std::ranges::lower_bound(places, o) - places.begin(); }

  std::vector<int32_t> places;  // the output that each entry is for
};

}  // namespace tvr::cpu
