// A file as the kernels read it: `Tables`, the bit at which each segment ends, and then the stream
// without its stuffing and markers, followed by zeros.
//
// The bytes have to be copied to pinned memory anyway. Finding the markers on the way costs little,
// and tells of most damage before a GPU is involved.
#pragma once

#include "jpeg/frame.h"
#include "jpeg/header.h"

namespace tvr::jpeg {

inline constexpr int64_t kPacketAlignment = 16;

// Whatever it holds, a search stays inside it.
struct HuffmanTable {
  // At index i: codes of i + 1 bits or fewer, left-aligned in 16 bits, are below the limit. Those
  // of just that length, plus the offset, index `symbols` modulo 256.
  uint16_t limits[16];
  uint8_t offsets[16];
  uint8_t symbols[256];
};

// The bits that a flat area repeats: for each block of a cycle, the codes for "the same DC value"
// and "no more values".
struct FlatPattern {
  static constexpr int32_t kMostBits = 64;
  uint64_t bits;                           // from the highest down, repeated
  uint8_t length;                          // 0 if there is none that short
  uint8_t starts[2 * kMostMcuBlocks + 1];  // of each code
};

struct alignas(kPacketAlignment) Tables {
  uint16_t quantisers[3][64];  // in zigzag order
  HuffmanTable codes[6];       // DC and AC of each pair
  // The blocks take their pairs in a cycle, with two bits for each here. That is an MCU; or one
  // block if all have the same pair, since the stream then shows no difference between channels.
  uint32_t pair_order;
  int32_t cycle;
  FlatPattern flat;
  int32_t is_rgb;
};

// In bytes from a packet's start.
struct PacketLayout {
  // A kernel may read a symbol that starts on the last bit, and looks ahead of that.
  static constexpr int64_t kLeastPadding = 32;
  static constexpr int64_t segment_ends = sizeof(Tables);
  int64_t stream, size;

  PacketLayout(const Frame& frame, int64_t stream_size)
      : stream(segment_ends + round_up(frame.segments() * int64_t{4}, kPacketAlignment)),
        size(stream + round_up(stream_size + kLeastPadding, kPacketAlignment)) {}
};

// As in the C API, but they leave `packet_start` and `workspace_size` zero.
tvr_jpeg inspect(Bytes file);
tvr_jpeg check(Bytes file);
tvr_jpeg pack(Bytes file, std::span<uint8_t> packet, const tvr_threads& threads);

}  // namespace tvr::jpeg
