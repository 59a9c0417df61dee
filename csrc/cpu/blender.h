// Shows a volume to its route as images. For a few rows of one output plane it sums the source
// planes in that plane's window, and the route then resizes the sums while they are in the cache.
// Under a nearest rule the route reads the one source plane in place.
#pragma once

#include <vector>

#include "cpu/filter/kernels.h"
#include "cpu/isa/isa.h"
#include "cpu/part.h"
#include "cpu/scratch.h"
#include "cpu/totals.h"

namespace tvr::cpu {

// Real is the type of the route's sums.
template <class Real>
class Blender {
 public:
  Blender(const Isa& isa, const Store& store);

  // Returns the part to prepare the route with. `part` must outlive the calls of run() that follow.
  const Part& prepare(const Part& part);

  // `band_rows` is how many rows the route would like to make at a time.
  template <class Route>
  void run(Route& route, const Tile& tile, int64_t band_rows) {
    go_to_plane(tile);
    if (!image_.blended) return route.run(tile);
    const int64_t rows = rows_at_a_time(band_rows);
    for (Tile band = tile; band.row_begin < tile.row_end; band.row_begin = band.row_end) {
      band.row_end = std::min(band.row_begin + rows, tile.row_end);
      for (int64_t channel = tile.channel_begin; channel < tile.channel_end; channel += group_) {
        band.channel_begin = channel;
        band.channel_end = std::min(channel + group_, tile.channel_end);
        blend(band);
        route.run(band);
      }
    }
  }

 private:
  void weigh(int32_t plane);
  void go_to_plane(const Tile& tile);
  int64_t rows_at_a_time(int64_t band_rows) const;
  void blend(const Tile& band);
  void blend_rows(const Tile& band, Window rows);

  tvr_dtype dtype_;
  FilterKernels<Real> kernels_;
  const Part* part_ = nullptr;
  Part image_;         // the plane under way; if `blended`, with `sums_` for its source
  View first_plane_;   // in that plane's window
  int64_t group_ = 0;  // channels in `sums_`
  bool interleaved_ = false;
  Window columns_{};           // that the part reads
  std::vector<Window> rows_;   // that each of its rows reads
  std::vector<Real> weights_;  // of the planes
  Taps<Real> taps_{};          // those weights, for the kernels
  int32_t weighted_ = -1;      // the output plane that those are for
  Window planes_{};            // and its window
  Totals totals_;
  Scratch<Real> sums_;
};

}  // namespace tvr::cpu
