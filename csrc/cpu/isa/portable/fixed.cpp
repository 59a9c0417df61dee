#include <bit>
#include <limits>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#include "cpu/fixed/passes.h"
#include "cpu/isa/portable/portable.h"

namespace tvr::cpu::portable {
namespace {

// A word is one input, so a weight needs no limbs. A vector is one block.
struct Words {
  using Vec [[gnu::vector_size(16)]] = uint32_t;
  using Ints [[gnu::vector_size(16)]] = int32_t;
  static constexpr int kLanes = 4, kTaps = 1;
  static constexpr bool kHasMasks = false;

  static constexpr int kOrder[4] = {0, 1, 2, 3};
  static Vec part(Vec quads, int p) { return quads >> 8 * p & 0xff; }

  static Vec in_register(Vec v) { return v; }
  static Vec multiply_add(Vec sum, Vec inputs, Vec weights) { return sum + inputs * weights; }
  static Vec shift_down(Vec v, Vec bits) { return Vec(Ints(v) >> bits[0]); }

#ifdef __aarch64__
  static Vec narrow(Vec a, Vec b) { return Vec(vqmovn_high_s32(vqmovn_s32(Ints(a)), Ints(b))); }
  static Vec to_bytes(Vec a, Vec b) {
    return Vec(vqmovun_high_s16(vqmovun_s16(int16x8_t(a)), int16x8_t(b)));
  }
  static Vec shuffle_bytes(Vec v, Vec order) {
    return Vec(vqtbl1q_u8(uint8x16_t(v), uint8x16_t(order)));
  }
#else
  static Vec narrow(Vec a, Vec b) { return saturate<int32_t, int16_t>(a, b); }
  static Vec to_bytes(Vec a, Vec b) { return saturate<int16_t, uint8_t>(a, b); }
  static Vec shuffle_bytes(Vec v, Vec order) {
    const auto bytes = std::bit_cast<std::array<uint8_t, 16>>(v);
    auto result = std::bit_cast<std::array<uint8_t, 16>>(order);
    for (uint8_t& byte : result) byte = byte < 16 ? bytes[byte] : 0;
    return std::bit_cast<Vec>(result);
  }
#endif

  // Within one block, a Packing moves no word that counts.
  static Vec permute_words(Vec v, Vec) { return v; }
  static void transpose_blocks(Vec (&)[1]) {}

  static void transpose_words(Vec (&v)[4]) {
    const auto low = [](Vec p, Vec q) { return Vec{p[0], q[0], p[1], q[1]}; };
    const auto high = [](Vec p, Vec q) { return Vec{p[2], q[2], p[3], q[3]}; };
    const Vec ac01 = low(v[0], v[2]), ac23 = high(v[0], v[2]);
    const Vec bd01 = low(v[1], v[3]), bd23 = high(v[1], v[3]);
    v[0] = low(ac01, bd01);
    v[1] = high(ac01, bd01);
    v[2] = low(ac23, bd23);
    v[3] = high(ac23, bd23);
  }

  static Vec load_blocks(const uint8_t* const* starts, int64_t at) {
    return repeat_block(starts[0] + at);
  }
  static Vec repeat_block(const uint8_t* bytes) {
    Vec v;
    std::memcpy(&v, bytes, sizeof v);
    return v;
  }

 private:
  template <class From, class To>
  static Vec saturate(Vec a, Vec b) {
    constexpr int kCount = sizeof(Vec) / sizeof(To);
    const Vec both[] = {a, b};
    const auto wide = std::bit_cast<std::array<From, kCount>>(both);
    std::array<To, kCount> result;
    for (int i = 0; i < kCount; ++i) {
      result[i] =
          clamp<From>(wide[i], std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
    }
    return std::bit_cast<Vec>(result);
  }
};

}  // namespace

FixedKernels fixed_kernels() { return fixed_kernels_of<Words>("fixed_portable"); }

}  // namespace tvr::cpu::portable
