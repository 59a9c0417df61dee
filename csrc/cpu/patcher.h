// Stores a part as patches. Its route writes a few whole rows, which are then dealt out while they
// are still in the cache.
#pragma once

#include "cpu/part.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

class Patcher {
 public:
  explicit Patcher(const Store& store) : store_(store) {}

  // Returns the part to prepare the route with. `part` must outlive the calls of run() that follow.
  const Part& prepare(const Part& part);

  // `band_rows` is how many rows the route would like to make at a time.
  template <class Route>
  void run(Route& route, const Tile& tile, int64_t band_rows) {
    const int64_t rows = rows_at_a_time(band_rows);
    for (Tile band = tile; band.row_begin < tile.row_end; band.row_begin = band.row_end) {
      band.row_end = std::min(band.row_begin + rows, tile.row_end);
      make_room(band);
      route.run(band);
      deal(band);
    }
  }

 private:
  int64_t rows_at_a_time(int64_t band_rows) const;
  void make_room(const Tile& band);
  void deal(const Tile& band) const;

  const Store& store_;
  const Part* part_ = nullptr;
  Part in_rows_;  // the same, with `rows_` for its destination
  Scratch<std::byte> rows_;
};

}  // namespace tvr::cpu
