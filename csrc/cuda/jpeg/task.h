// What the JPEG kernels know of a file. docs/internals/jpeg.md tells how they work together.
#pragma once

#include "cuda/task.h"
#include "jpeg/packet.h"

namespace tvr::cuda::decoder {

using jpeg::Frame;

// The entries of a table that is indexed by the next bits of the stream.
inline constexpr int kSlots = 1536;

// The stream is cut into pieces, one for each thread of a group. The first few of a group are the
// last of the group before, and only serve to fall into step.
inline constexpr int kWarmUpPieces = 16, kOwnPieces = kThreads - kWarmUpPieces;

struct alignas(4) Piece {
  uint16_t exit;    // the State in which the next piece is entered
  uint16_t blocks;  // that end here
};

inline constexpr int kTransformThreads = 128;

// A thread colours a run of pixels at a time.
inline constexpr int kRunPixels = 8, kTileRuns = 4 * kThreads;

struct Rectangle {
  int32_t top, left, height, width;
};

struct Task {
  Frame frame;
  int32_t table_pairs;
  uint32_t stream_bits, piece_bits;
  // The MCUs that are transformed. From then on they count as a whole image of this many pixels,
  // in which `crop` lies.
  Rectangle window;
  int32_t height, width;
  Rectangle crop;
  bool is_narrow;  // libjpeg repeats chroma instead of blending it if a row has at most 2 samples

  const jpeg::Tables* tables;
  const uint32_t* segment_ends;
  const uint32_t* stream;
  uint8_t* out;

  // In the workspace:
  uint16_t* symbols;       // kSlots for each code
  uint32_t* leaps;         // likewise
  Piece* pieces;           // kThreads for each group
  uint32_t* group_blocks;  // that end in each
  uint32_t* starts;        // the first bit of each block, and later that of its AC values
  uint16_t* dc_sums;       // see dc.cuh
  uint16_t* dc_carries;
  uint8_t* planes;  // one after another

  // The thread blocks of each kernel.
  TVR_HD uint32_t groups() const { return ceil_div(stream_bits, piece_bits * kOwnPieces); }
  TVR_HD uint32_t dc_runs() const { return ceil_div(frame.blocks(), kThreads); }
  TVR_HD uint32_t transforms(int32_t channel) const {
    return ceil_div(window_mcus() * frame.sampling(channel).blocks(), kTransformThreads);
  }
  TVR_HD uint32_t tiles() const { return ceil_div(crop.height * runs_across(), kTileRuns); }

  TVR_HD int32_t window_mcus() const { return window.height * window.width; }
  TVR_HD int32_t runs_across() const {
    return (crop.left + crop.width - 1) / kRunPixels - crop.left / kRunPixels + 1;
  }
  TVR_HD int32_t pitch(int32_t channel) const {
    return window.width * 8 << frame.sampling(channel).x;
  }
  TVR_HD int64_t plane_start(int32_t channel) const {
    return int64_t{window_mcus()} * frame.blocks_before(channel) * 64;
  }
};

// All files of a call, on the device.
struct Files {
  const Task* tasks;
  tvr_jpeg_verdict* verdicts;
  int32_t count;
};

// The thread blocks of one kernel: where each file's begin, on the device, and how many there are.
struct Shares {
  const uint32_t* firsts;
  uint32_t total;
};

// The steps, in order.
void build_tables(Files files, int32_t most_pairs, void* stream);
void find_blocks(Files files, Shares groups, int32_t most_pairs, void* stream);
void sum_dc(Files files, Shares runs, void* stream);
void transform(Files files, Shares transforms, void* stream);
void colour(Files files, Shares tiles, void* stream);

}  // namespace tvr::cuda::decoder
