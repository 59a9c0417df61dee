// Jobs that only move values: nearest, copies, crops and flips, and the gradient of a nearest mode
// that takes no value twice. They keep every bit, unless the store converts them.
//
// The unit that moves is a whole pixel if both images are interleaved, and else one element.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/isa/isa.h"
#include "cpu/lookup/lookup.h"
#include "cpu/part.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

// Whether each output along `axis` is one input or zero.
inline bool only_moves(const Axis& axis) {
  return axis.picks() || (axis.sampler == Sampler::kNearest && axis.taps == 1);
}

// One thread's tables.
class Gatherer {
 public:
  Gatherer(const Isa& isa, const Store& store);

  // Tiles had best have a multiple of this many rows. Channels take turns after as many, while the
  // rows are still in the cache.
  static int64_t band_rows(const Isa&, const Part&) { return kBandRows; }

  // `part` must outlive the calls of run() that follow.
  void prepare(const Part& part);
  void run(const Tile& tile);

 private:
  static constexpr int64_t kBandRows = 8;

  void plan_shuffles();
  void place_columns();
  void run_converting(const Tile& tile);
  void gather_row(const char* source, char* target) const;
  void clear(char* target, int64_t begin, int64_t end) const;

  ShuffleKernel kernel_;
  Store store_;
  std::optional<Lookup> lookup_;  // if the store has one
  Scratch<char> row_;             // of one channel, if the store converts

  // Sizes and offsets are in bytes.
  int64_t element_;
  const Part* part_ = nullptr;
  int64_t unit_ = 0, target_step_ = 0;
  std::vector<int32_t> rows_;     // the source of each output row, or -1 for padding
  int64_t left_ = 0;              // the outputs of a row that are not padding start here...
  std::vector<int64_t> offsets_;  // ...and come from these places in the source row
  std::vector<int64_t> targets_;  // where they go, if there are gaps between them
  bool one_copy_ = false;         // they are contiguous on both sides
  std::vector<Shuffle> shuffles_;
  int64_t shuffled_ = 0;  // how many of them the shuffles move
};

}  // namespace tvr::cpu
