// What the tensor-core kernel is told, and the formats of its tables.
//
// Each pass is a product with a banded matrix of weights. A weight is cut into 8-bit limbs, the top
// one signed, and each limb takes one mma.m16n8k32: a "slab" of 32 inputs. Integer sums are exact,
// so they do not depend on where a tile starts.
//
// A row of an image is a run of bytes. Interleaved channels only make its band wider and sparser.
// The first pass goes along "lines", which are rows or else columns of bytes, and the second across
// them. A block takes in 32 lines at each step:
//
//             strip: tiles of 16 values, shared among the warps
//           +------+------+------+------+
//   step 0  | 32 lines                  |   first pass    weights (16 x 32) x lines (32 x 8)
//           +------+------+------+------+
//   step 1  |  ...                      |   second pass   results (16 x 32) x weights (32 x 8)
//           +------+------+------+------+
//             band: tiles of 8 values, each made as soon as its lines are in
#pragma once

#include "cuda/common/bands.h"
#include "cuda/task.h"

namespace tvr::cuda {

inline constexpr int kMmaWarps = 4, kMmaThreads = kMmaWarps * kWarp, kMmaResidents = 3;
inline constexpr int kSlab = 32, kMostSlabs = 32, kFirstTile = 16, kSecondTile = 8;

// The intermediate image is kept, and addressed, in packets of this many lines.
inline constexpr int kPacket = 8, kPacketBytes = kPacket * kFirstTile;

// A warp keeps the first pass's weights in registers, for `tiles` tiles of up to `slabs` slabs.
// With 0 slabs it takes any number, and fetches them anew at each step, a few at a time.
inline constexpr int kFetchedSlabs = 2;
struct MmaVariant {
  int slabs, tiles;
};
// Each list ends with 0 slabs. Columns need more registers on their way there.
inline constexpr MmaVariant kMmaVariants[2][7] = {
    {{1, 4}, {2, 4}, {3, 2}, {4, 2}, {6, 1}, {8, 1}, {0, 1}},  // for rows
    {{1, 4}, {2, 2}, {3, 2}, {4, 1}, {6, 1}, {0, 1}}};         // for columns

// The first variant that holds `slabs`.
constexpr int variant_for(bool vertical_first, int32_t slabs) {
  int index = 0;
  while (0 < kMmaVariants[vertical_first][index].slabs &&
         kMmaVariants[vertical_first][index].slabs < slabs)
    ++index;
  return index;
}

// The most tiles of the second pass whose results wait in shared memory. As columns, they wait
// until there are that many.
TVR_HD constexpr int staged_tiles(bool vertical_first) { return vertical_first ? 8 : 4; }

// In shared memory a source row keeps its address modulo this. Rows of 32 bytes lie in eights, with
// a gap after each that puts the next in other banks.
TVR_HD constexpr int kept_alignment(bool vertical_first) { return vertical_first ? 16 : 32; }
inline constexpr int kShortRowBytes = 48, kEightShortRows = 8 * kShortRowBytes + 32;

// Shared memory starts with the task, and the block's part of it.
inline constexpr int kMmaHeaderBytes = 736;

// Four neighbouring inputs' weights, as a word for each limb.
struct alignas(16) Limbs {
  uint32_t of[4];
};

// One thread's part of a slab of the second pass. In the table, the first halves of a warp's come
// before the second, and its last word is for ready_after().
struct alignas(16) Fragment {
  uint32_t limbs[3][2];
  int32_t place;  // in the ring, of the results that these weights meet
};
inline constexpr int kFragmentsBytes = kWarp * sizeof(Fragment);  // of a slab

// An axis as the kernel sees it. Value v is lane v % lanes of output v / lanes, and reads bytes
// `pitch` apart. Down the rows both are 1.
struct MmaPass {
  int32_t values, slabs;
  Divisor lanes, pitch;
  int32_t* bits;

  // The bytes from the first of `pixels` to the end of the last.
  TVR_HD int32_t bytes_of(int32_t pixels) const { return (pixels - 1) * pitch.value + lanes.value; }
};

// Where a warp keeps the first pass's results. A packet's tiles lie side by side.
struct PacketRing {
  int32_t packets, packet_bytes, bytes;

  // Where threads 4g to 4g + 3 keep their part of a packet of the first tile. That turns with the
  // packet's number, which keeps four neighbouring packets apart in the banks.
  TVR_HD uint32_t place(uint32_t packet, uint32_t g) const {
    return (packet & (packets - 1)) * packet_bytes + (g + 2 * packet) % 8 * kChunk;
  }
};

enum class Drain : uint8_t { kChunks, kUnalignedChunks, kElements, kPatches, kPlanes, kPairs };

struct MmaTask {
  Job job;  // with no flips
  const char* src_end;
  MmaPass first, second;

  // For each output of the first pass: its first input, and its weights as they meet the bytes from
  // there on, zeros between them included. One word of zeros comes before the first string.
  int32_t* firsts;
  Limbs* strings;
  Divisor string_words;

  // For each tile of the second pass: the first packet that it reads, and its fragments.
  int32_t* first_packets;
  Limbs* fragments;  // [tiles][slabs][2][kWarp]

  int32_t variant, tiles;  // of a strip
  int32_t strip_values;    // no more than its tiles hold
  int32_t batch;           // the most tiles of the second pass that a step makes
  int32_t alignment;       // a tile's first slab starts on a multiple of this: 1, 4 or 8
  Drain drain;
  Divisor strips, slices, all_slices;  // `slices` in an image
  Bands bands;                         // of twice the second pass's tiles

  // Shared memory: two stages of the source, a ring of packets for each warp, two batches of
  // fragments, results (twice, if they are rows), and the slice's rows of the lookup.
  int32_t stage_bytes, row_bytes;
  int32_t rings_at;
  PacketRing ring;
  int32_t fragments_at, batch_bytes;
  int32_t results_at, result_row_bytes, result_bytes;
  int32_t lookup_at, lookup_entries;

  Patches patches;

  TVR_HD bool vertical_first() const { return job.first_pass == Pass::kVertical; }
  TVR_HD const Axis& first_axis() const { return vertical_first() ? job.y : job.x; }
  TVR_HD const Axis& second_axis() const { return vertical_first() ? job.x : job.y; }
  TVR_HD int32_t lanes() const { return first.lanes.value * second.lanes.value; }
  TVR_HD int32_t second_tiles() const { return (second.values + kSecondTile - 1) / kSecondTile; }
};

void write_mma_tables(const Work& work);
void launch_mma(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
