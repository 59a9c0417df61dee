#include "cpu/two_taps/table.h"

#include <algorithm>

namespace tvr::cpu {
namespace {

constexpr int kInputs = 2 * TapTable::kBlockValues;
constexpr uint8_t kZeroByte = 0x80;
constexpr int32_t kNone = INT32_MAX;

// The inputs of a block.
struct Block {
  int32_t offsets[kInputs];  // in the row, or kNone
  uint16_t weights[kInputs];

  // Takes all inputs that one load can reach from the lowest, and returns where it starts.
  int32_t take_load(int32_t last_start, uint8_t* __restrict order) {
    int32_t start = last_start;
    for (const int32_t offset : offsets) start = std::min(start, offset);
    for (int i = 0; i < kInputs; ++i) {
      const bool reached = offsets[i] - start < TapTable::kLoadBytes;
      order[i] = reached ? offsets[i] - start : kZeroByte;
      offsets[i] = reached ? kNone : offsets[i];
    }
    return start;
  }

  bool is_empty() const { return std::ranges::count(offsets, kNone) == kInputs; }
};

// Goes through the values of a row, and on past its end with no inputs.
class Blocks {
 public:
  explicit Blocks(const TapTable& table) : table_(table), taps_(table.taps.data()) {}

  Block next() {
    const TapTable::Key& key = table_.key;
    const auto step = static_cast<int32_t>(key.source_step);
    Block block;
    for (int i = 0; i < kInputs; i += 2) {
      const bool real = lane_ < key.channels && taps_ < table_.taps.data() + key.columns.count;
      const TwoTaps taps = real ? *taps_ : TwoTaps{};
      const int32_t channel = key.reversed ? key.channels - 1 - lane_ : lane_;
      block.offsets[i] = taps.first_weight != 0 ? taps.first * step + channel : kNone;
      block.offsets[i + 1] = taps.second_weight != 0 ? taps.second * step + channel : kNone;
      block.weights[i] = taps.first_weight;
      block.weights[i + 1] = taps.second_weight;
      if (++lane_ < key.lanes) continue;
      lane_ = 0;
      taps_ += taps_ < table_.taps.data() + key.columns.count;
    }
    return block;
  }

 private:
  const TapTable& table_;
  const TwoTaps* taps_;
  int32_t lane_ = 0;
};

// By value, so that the compiler need not reload the axis after each store.
std::vector<TwoTaps> taps_of(const Outputs outputs, Pass pass) {
  std::vector<TwoTaps> taps(outputs.count);
  for (int32_t i = 0; i < outputs.count; ++i) {
    taps[i] = two_taps(outputs.axis, outputs.begin + i, pass);
  }
  return taps;
}

}  // namespace

RowTaps::RowTaps(const Outputs& rows) : key(rows), taps(taps_of(rows, Pass::kVertical)) {}

TapTable::TapTable(const Key& from)
    : key(from),
      values(int64_t{key.columns.count - 1} * key.lanes + key.channels),
      taps(taps_of(key.columns, Pass::kHorizontal)) {
  for (const TwoTaps& x : taps) fine |= (x.first_weight | x.second_weight) % 16 != 0;
  // Loads stay inside the row, and pass over no more than small gaps between its pixels.
  const int64_t row_bytes = (key.columns.axis.source - 1) * key.source_step + key.channels;
  if (!key.wants_groups || key.source_step > kLoadBytes || row_bytes < kLoadBytes ||
      row_bytes >= kNone) {
    return;
  }
  for (loads = 1; !write_groups(static_cast<int32_t>(row_bytes - kLoadBytes));) ++loads;
  taps = std::vector<TwoTaps>();
}

// False if some block needs more loads.
bool TapTable::write_groups(int32_t last_start) {
  const int64_t count = ceil_div(values, kGroupValues), each = 1 + fine + loads;
  groups.clear();
  groups.reserve(count * each);
  starts.clear();
  starts.reserve(count * loads * kGroupBlocks);
  Blocks blocks(*this);
  for (int64_t g = 0; g < count; ++g) {
    groups.resize(groups.size() + each);
    starts.resize(starts.size() + loads * kGroupBlocks);
    Bytes* const group = &groups[g * each];
    for (int b = 0; b < kGroupBlocks; ++b) {
      Block block = blocks.next();
      const int place = place_of(b);
      for (int i = 0; i < kInputs; ++i) {
        group[0].at[place][i] = -(block.weights[i] / 16);
        if (fine) group[1].at[place][i] = block.weights[i] % 16;
      }
      for (int k = 0; k < loads; ++k) {
        starts[(g * loads + k) * kGroupBlocks + place] =
            block.take_load(last_start, group[1 + fine + k].at[place]);
      }
      if (!block.is_empty()) return false;
    }
  }
  return true;
}

}  // namespace tvr::cpu
