// Jobs that only move values: nearest, copies, crops and flips. They keep every bit.
//
// The unit that moves is a whole pixel if both images are interleaved, and else one element.
#pragma once

#include <cstdint>
#include <vector>

#include "core/job.h"
#include "cpu/tile.h"

namespace tvr::cpu {

// Loads 16 bytes of a source row, rearranges them, and stores 16 bytes in a target row. Those that
// are beyond its own units are overwritten by the next.
struct Shuffle {
  uint8_t order[16];
  int64_t from, to;
};

void shuffle_avx2(const Shuffle* shuffles, size_t count, const char* source, char* target);

// One thread's tables.
class Gatherer {
 public:
  explicit Gatherer(tvr_dtype dtype) : element_(element_size(dtype)) {}

  // `job` must outlive the calls of run() that follow.
  void prepare(const Job& job);
  void run(const Tile& tile) const;

 private:
  void plan_shuffles();
  void gather_row(const char* source, char* target) const;
  void clear(char* target, int64_t begin, int64_t end) const;

  // Sizes and offsets are in bytes.
  int64_t element_;
  const Job* job_ = nullptr;
  int64_t unit_ = 0, target_step_ = 0;
  std::vector<int32_t> rows_;     // the source of each output row, or -1 for padding
  int64_t left_ = 0;              // the outputs of a row that are not padding start here...
  std::vector<int64_t> offsets_;  // ...and come from these places in the source row
  bool one_copy_ = false;         // they are contiguous on both sides
  std::vector<Shuffle> shuffles_;
  int64_t shuffled_ = 0;  // how many of them the shuffles move
};

}  // namespace tvr::cpu
