#include "cpu/filter/sparse.h"

#include <utility>

#include "cpu/clear.h"

namespace tvr::cpu {

bool is_sparse(const Part& part, const Store& store) {
  const Axis& y = part.y.axis;
  const double window = std::max(2 * y.support, 1.0);
  return y.transposed && 2 * window <= y.scale && !part.blended && !store.converts() &&
         has_dense_rows(part);
}

template <class Real>
SparseTable<Real>::SparseTable(const Outputs& outputs) : Table<Real>(outputs) {
  const int64_t taps = outputs.axis.taps;
  std::vector<Window> filled;
  std::vector<Real> theirs;
  for (int32_t o = 0; o < outputs.count; ++o) {
    if (this->windows[o].count == 0) continue;
    places.push_back(o);
    filled.push_back(this->windows[o]);
    const auto first = this->weights.begin() + o * taps;
    theirs.insert(theirs.end(), first, first + taps);
  }
  filled.resize(places.size() + kMostLanes);
  theirs.resize(filled.size() * taps);
  this->windows = std::move(filled);
  this->weights = std::move(theirs);
}

template struct SparseTable<float>;
template struct SparseTable<double>;

}  // namespace tvr::cpu
