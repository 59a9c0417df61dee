// The taps of OpenCV's arithmetic, written out as the kernels read them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/opencv/two_taps.h"
#include "cpu/part.h"

namespace tvr::cpu {

struct RowTaps {
  explicit RowTaps(const Outputs& rows);

  size_t bytes() const { return taps.size() * sizeof(TwoTaps); }

  Outputs key;
  std::vector<TwoTaps> taps;
};

// The columns. A row of outputs is a run of values, `lanes` to a pixel. For vectors it is cut into
// blocks of 8 values. A block's 8 pairs of inputs are gathered by a few loads of 16 bytes, each
// followed by a shuffle that leaves zeros where the others have bytes. A group is 4 blocks.
struct TapTable {
  static constexpr int kLoadBytes = 16, kBlockValues = 8, kGroupBlocks = 4;
  static constexpr int kGroupValues = kGroupBlocks * kBlockValues;

  struct Key {
    Outputs columns;
    int64_t source_step;  // from pixel to pixel
    int32_t channels;     // of a pixel; they adjoin in the source
    int32_t lanes;        // any beyond the channels are made zero
    bool reversed;        // the first lane takes the last channel
    bool wants_groups;
    bool operator==(const Key&) const = default;
  };

  // A byte for each input of a group. Its blocks lie in the order 0 2 1 3, which packing undoes.
  struct alignas(64) Bytes {
    uint8_t at[kGroupBlocks][kLoadBytes];
  };
  static constexpr int place_of(int block) { return block % 2 * 2 + block / 2; }

  explicit TapTable(const Key& key);

  size_t bytes() const {
    return taps.size() * sizeof(TwoTaps) + groups.size() * sizeof(Bytes) + starts.size() * 4;
  }

  Key key;
  int64_t values;             // up to the last pixel's last channel
  std::vector<TwoTaps> taps;  // of each pixel, if there are no groups

  int loads = 0;      // for each block; 0 if there are no groups
  bool fine = false;  // some weight is not a multiple of 16
  // For each group: -(weight / 16), since a signed byte stops short of 128; weight % 16, if `fine`;
  // and the shuffle of each load.
  std::vector<Bytes> groups;
  std::vector<int32_t> starts;  // of the loads in a row: by group, load and place of the block

 private:
  bool write_groups(int32_t last_start);
};

}  // namespace tvr::cpu
