// What the tensor-core kernel is told, and the words for the parts of its work.
//
// Each pass is a product with a banded matrix of weights. Integer sums are exact, so they do not
// depend on how the work is cut.
//
//   slice     the channels of an image that are filtered together, each as a plane
//   tile      up to 16 columns of the output, for one warp; or for several, which each take a part
//             of its inputs
//   strip     as many tiles as a block has warps for
//   band      8 rows of the output
//   section   rows whose weights fit shared memory together
//   panel     a section of a strip, in all slices
//   group     16 rows of the input, as far as a strip reads them
//   piece     what a block takes of one panel
//
//                  strip
//          +------+------+------+      A block stays on its multiprocessor, and takes an even share
//    band  | tile | tile | tile |      of all the panels' bands, in pieces. Its last warps copy a
//          +------+------+------+      piece's groups into a ring in shared memory. The others work
//    band  |      |      |      |      out the weights, filter each group as it arrives, and store
//          +------+------+------+      a band as soon as its last group is in.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda::banded {

inline constexpr int kTileColumns = 16, kBandRows = 8, kGroupRows = 16;
inline constexpr int kMostPlanes = 4, kMostPlanarPlanes = 3, kMostWarps = 16, kMostSlots = 4;

// A product takes this many inputs at a step, and a weight in this many bytes.
inline constexpr int kStep = 16, kLimbs = 3;

// The forms of a horizontal pass that is first. A warp keeps the weights of `steps` in registers.
struct Form {
  int steps;
  bool in_parts;
};
TVR_HD constexpr Form form_of(int index) {
  constexpr Form kForms[] = {{2, false}, {3, false}, {4, false}, {4, true},
                             {6, false}, {6, true},  {8, false}, {8, true}};
  return kForms[index];
}

// How many of them, from the first on, there are registers for.
TVR_HD constexpr int form_count(int planes, bool keeps_groups) {
  return keeps_groups || planes == 4 ? 4 : (planes == 3 ? 6 : 8);
}

// The vertical pass keeps either this many groups in registers, or the sums of two bands.
inline constexpr int kKeptGroups = 4;

// Of a band's vertical weights for two groups.
inline constexpr int kPairBytes = 2 * kGroupRows * kBandRows * kLimbs;

// Where the vertical pass is first, a warp takes a stretch of this many bytes of each row.
inline constexpr int kStretchBytes = 96, kStretchPlanes = kStretchBytes / kTileColumns;

// Of a tile's horizontal sums for one plane of a group.
inline constexpr int kSumBytes = kTileColumns * kGroupRows * sizeof(int32_t);

// Shared memory starts with the pieces. The lookup comes next, then the ring, and then the tables.
inline constexpr int kLookupAt = 1536;

// There a row of the lookup repeats its first and last entries, so that it clamps too. No filter
// overshoots by more than 0.3 of the range.
inline constexpr int kLookupMargin = 128, kLookupPitch = 256 + 2 * kLookupMargin;

// What the tables say of a band.
struct alignas(16) BandEntry {
  int32_t first_group, last_group, rows;
  uint32_t weights;            // their address
  int64_t offsets[kBandRows];  // of each row in the destination, in bytes
};

// And of a column or a row.
struct alignas(16) OutputEntry {
  Window window;
  double total;  // that its weights are divided by
};

// Where a piece's tables lie in shared memory.
struct Tables {
  int32_t begin;               // of them all; they end where shared memory does
  int32_t outputs;             // an OutputEntry for each column, and then for each row
  int32_t bands;               // a BandEntry for each, and two that never end
  int32_t column_offsets;      // in the destination, in bytes
  int32_t horizontal_weights;  // see horizontal.cuh
  int32_t vertical_weights;    // see vertical.cuh
  int32_t sums;                // see horizontal_first.cuh
  int32_t middle;              // see vertical_first.cuh; it takes the place of `outputs`
  int32_t stages[2];           // see store.cuh
};

// How results reach the destination: see store.cuh and drain.cuh.
enum class Storing : int32_t {
  kPairsOf2,  // each lane its own two neighbours in a plane, as elements of 2 bytes
  kPairsOf4,  // or of 4
  kPixels,    // each warp its own interleaved bytes
  kRuns,      // the warps together, as dense rows of the strip
  kElements,  // each warp its own, one by one
};

// The same for all tasks of a launch.
struct BlockShape {
  int32_t residents;                        // on a multiprocessor
  int32_t filters, copiers;                 // warps
  int32_t shared_bytes, most_shared_bytes;  // the latter in any launch on this GPU
  int32_t ring_at;                          // in shared memory
  int32_t most_blocks;
};

struct alignas(kChunk) BandedTask {
  Job job;  // with no flips
  int64_t source_bytes;
  Patches patches;
  BlockShape block;

  int32_t planes, channels;  // of a slice; planes beyond its channels are not stored
  int32_t slices;
  Divisor image_slices;
  // A row of a group is a line in the ring. Planar channels lie `plane_bytes` apart in it.
  int32_t line_bytes, plane_bytes;

  SmallDivisor tile_columns, tiles;  // the latter in a strip
  int32_t parts, steps, form;        // `steps` of each part
  int32_t stretches;                 // in a line; 0 if the horizontal pass is first
  bool keeps_groups;                 // or else sums
  uint8_t fraction_bits[2];          // across and down; 0 where the kernel is to find them
  Divisor strips;
  int32_t sections, section_rows;    // the last section may have fewer
  int32_t column_bytes, band_bytes;  // of a column's weights, and of a band's
  Tables tables;

  Storing storing;
  SmallDivisor run_channels;  // that are interleaved in a stage
  int32_t stage_pitch, element_bytes, lookup_pitch;
  int64_t channel_bytes;  // in the destination

  // Blocks share the work in ticks: of the time that it should take, or else a tick for each band
  // or section of a slice. A panel's first ticks may be for its tables.
  int32_t ticks, tables_ticks, last_section_tick;
  Divisor panel_ticks[2];  // before the last section, and in it

  TVR_HD bool vertical_first() const { return stretches > 0; }
  TVR_HD int32_t pixel_bytes() const { return static_cast<int32_t>(job.src.x); }
  TVR_HD int32_t slot_bytes() const { return kGroupRows * line_bytes; }
  TVR_HD int32_t strip_columns() const { return tiles.value * tile_columns.value; }
  TVR_HD bool stores_pairs() const { return storing < Storing::kPixels; }
  // A mirrored pair's columns change places, so that its first is the one at the lower address.
  TVR_HD bool swaps_pairs() const { return storing != Storing::kElements && job.dst.x < 0; }
  // Of a column or a row in the destination, in bytes.
  TVR_HD int64_t offset_of(bool is_x, int32_t output) const {
    return job.place(patches, is_x ? 0 : output, is_x ? output : 0) * element_bytes;
  }
  TVR_HD int32_t lookup_rows() const { return lookup_pitch != 0 ? job.channels : 1; }
  TVR_HD bool lookup_fits() const { return lookup_rows() <= kMostPlanes && element_bytes <= 4; }
};

// The grid counts ticks, not blocks.
void launch(const Work& work, const Grid& grid);

}  // namespace tvr::cuda::banded
