// How a JPEG image is cut up.
//
// A *block* is 8x8 samples of one channel. An *MCU* is the blocks of all channels for one rectangle
// of pixels, luma first. The stream holds the MCUs row by row, and restart markers cut it into
// *segments* that each begin on a byte and depend on no other.
#pragma once

#include <cstdint>

#include "core/portability.h"
#include "tvresize.h"

namespace tvr::jpeg {

inline constexpr int32_t kMostSide = 65500;  // as in libjpeg
inline constexpr int64_t kMostPixels = 1 << 28, kMostFileBytes = 1 << 27;
inline constexpr int32_t kMostMcuBlocks = 10;  // as in the standard
inline constexpr int32_t kLeastBlockBits = 2;  // a code for the DC value, and one for the end

// A channel's blocks in an MCU: 1 << y rows of 1 << x.
struct Sampling {
  int32_t y, x;
  TVR_HD int32_t blocks() const { return 1 << (y + x); }
};

// As tvr_jpeg holds them.
inline int32_t sampling_code(Sampling luma, Sampling chroma) {
  return luma.y | luma.x << 1 | chroma.y << 2 | chroma.x << 3;
}

struct Frame {
  int32_t channels;
  Sampling luma, chroma;
  int32_t mcus_across, mcus;
  int32_t mcu_blocks;
  int32_t segment_mcus;

  Frame() = default;
  explicit Frame(const tvr_jpeg& jpeg)
      : channels(jpeg.channels),
        luma{jpeg.sampling & 1, jpeg.sampling >> 1 & 1},
        chroma{jpeg.sampling >> 2 & 1, jpeg.sampling >> 3 & 1},
        mcus_across(ceil_div(jpeg.width, mcu_width())),
        mcus(mcus_across * ceil_div(jpeg.height, mcu_height())),
        mcu_blocks(blocks_before(channels)),
        segment_mcus(jpeg.restart_interval > 0 ? jpeg.restart_interval : mcus) {}

  TVR_HD int32_t mcu_height() const { return 8 << luma.y; }
  TVR_HD int32_t mcu_width() const { return 8 << luma.x; }
  TVR_HD int32_t blocks() const { return mcus * mcu_blocks; }
  TVR_HD int32_t segments() const { return ceil_div(mcus, segment_mcus); }
  TVR_HD Sampling sampling(int32_t channel) const { return channel == 0 ? luma : chroma; }

  // In an MCU, before those of `channel`.
  TVR_HD int32_t blocks_before(int32_t channel) const {
    return channel == 0 ? 0 : luma.blocks() + (channel - 1) * chroma.blocks();
  }

  bool has_known_sampling() const {
    return chroma.y <= luma.y && chroma.x <= luma.x && mcu_blocks <= kMostMcuBlocks;
  }
};

}  // namespace tvr::jpeg
