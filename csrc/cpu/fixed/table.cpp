#include "cpu/fixed/table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

template <class Limb>
void pack(const std::vector<int32_t>& whole, WordTable& table) {
  static_assert(std::endian::native == std::endian::little);
  constexpr int kTaps = 4 / sizeof(Limb), kLimbBits = 32 / kTaps;
  // Adding this makes every signed limb an unsigned digit.
  constexpr uint32_t kBias = kTaps == 4 ? 0x80808080 : (kTaps == 2 ? 0x80008000 : 0);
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
  const int64_t limbs = table.limbs, words = table.words, taps = outputs.axis.taps;
  table.weights.resize(table.windows.size() * words * limbs);
  for (int64_t i = 0; i < outputs.count; ++i) {
    const Window window = table.windows[i];
    char* bytes = reinterpret_cast<char*>(&table.weights[i * words * limbs]);
    const int32_t* weight = &whole[i * taps];
    const uint64_t first = window.first % kTaps;
    for (uint64_t at = first; at < first + window.count; ++at) {
      const auto split = std::bit_cast<std::array<Limb, kTaps>>(digits(*weight++));
      char* place = bytes + at / kTaps * limbs * 4 + at % kTaps * sizeof(Limb);
      for (int l = 0; l < kTaps && l < limbs; ++l)
        std::memcpy(place + 4 * l, &split[l], sizeof(Limb));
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
  switch (key.taps_per_word) {
    case 4: pack<int8_t>(whole, *this); break;
    case 2: pack<int16_t>(whole, *this); break;
    default: pack<int32_t>(whole, *this);
  }
}

}  // namespace tvr::cpu
