#include "cpu/fixed/table.h"

#include <algorithm>
#include <bit>

#include "core/fixed_point.h"

namespace tvr::cpu {
namespace {

// fraction_bits() may go over the whole axis, and a long axis has many parts.
int bits_of(const Axis& axis) {
  thread_local Axis latest{};
  thread_local int bits = 0;
  if (axis != latest) bits = fraction_bits(axis);
  latest = axis;
  return bits;
}

// `taps` for each output. It takes the axis by value, so that the compiler need not reload it after
// each store.
[[gnu::flatten]] void fill(const Outputs outputs, int bits, Window* windows, int32_t* weights) {
  for (int32_t i = 0; i < outputs.count; ++i, weights += outputs.axis.taps) {
    const FixedWeights fixed(outputs.axis, outputs.begin + i, bits);
    windows[i] = fixed.window;
    for (int32_t k = 0; k < fixed.window.count; ++k) weights[k] = fixed.at(fixed.window.first + k);
  }
}

template <int kTaps>
void pack(const std::vector<int32_t>& whole, WordTable& table) {
  constexpr int kLimbBits = 32 / kTaps;
  // Adding this makes every signed limb an unsigned digit.
  constexpr uint32_t kBias = kTaps == 4 ? 0x80808080 : (kTaps == 2 ? 0x80008000 : 0);
  constexpr uint32_t kDigit = ~0u >> (32 - kLimbBits);
  const Outputs& outputs = table.key.outputs;

  // Low bits that are zero in every weight need no limb.
  uint32_t used = 1u << (table.bits - 1);
  for (const int32_t weight : whole) used |= weight;
  const int unused = std::countr_zero(used);
  table.bits -= unused;
  const auto digits = [=](int32_t weight) { return ((weight >> unused) + kBias) ^ kBias; };
  used = 0xffff;
  for (const int32_t weight : whole) used |= digits(weight);
  table.limbs = ceil_div(static_cast<int>(std::bit_width(used)), kLimbBits);

  const auto in_words = [](Window window) {
    const int32_t first = window.first / kTaps;
    return Window{first, std::max(ceil_div(window.end(), kTaps) - first, 1)};
  };
  table.words = 1;
  for (const Window window : table.windows) {
    table.words = std::max(table.words, in_words(window).count);
  }
  const int limbs = table.limbs;
  table.weights.resize(table.windows.size() * table.words * limbs);
  for (int64_t i = 0; i < outputs.count; ++i) {
    const Window window = table.windows[i];
    uint32_t* words = &table.weights[i * table.words * limbs];
    for (uint32_t k = 0, at = window.first % kTaps; k < uint32_t(window.count); ++k, ++at) {
      uint64_t rest = digits(whole[i * outputs.axis.taps + k]);
      for (int limb = 0; limb < limbs; ++limb, rest >>= kLimbBits) {
        words[at / kTaps * limbs + limb] |= (rest & kDigit) << at % kTaps * kLimbBits;
      }
    }
    table.windows[i] = in_words(window);
  }
  std::fill(table.windows.begin() + outputs.count, table.windows.end(),
            table.windows[outputs.count - 1]);
}

}  // namespace

WordTable::WordTable(const Key& from)
    : key(from), bits(bits_of(from.outputs.axis)), windows(round_up(from.outputs.count, 4)) {
  std::vector<int32_t> whole(int64_t{key.outputs.count} * key.outputs.axis.taps);
  fill(key.outputs, bits, windows.data(), whole.data());
  (key.taps_per_word == 4 ? pack<4> : (key.taps_per_word == 2 ? pack<2> : pack<1>))(whole, *this);
}

}  // namespace tvr::cpu
