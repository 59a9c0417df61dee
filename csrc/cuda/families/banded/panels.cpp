// The size of a task's tiles, strips and sections, and what they take of shared memory.
#include <algorithm>

#include "cuda/common/grid.h"
#include "cuda/families/banded/plan.h"

namespace tvr::cuda::banded {
namespace {

// Whether a lane's two neighbours can be one store, and a warp's stores are whole sectors of memory
// or else runs in a patch.
bool suits_pairs(const Job& job, const Store& store, const BandedTask& task) {
  constexpr int32_t kSector = 32;
  const Patches& patches = store.patches;
  const int64_t steps = job.x.outputs | job.dst.y | task.tile_columns.value | patches.side |
                        patches.stride | patches.repeat_stride | (job.images > 1 ? job.dst.n : 0) |
                        (job.channels > 1 ? job.dst.c : 0);
  const int32_t size = task.element_bytes, wanted = patches ? 2 * size : kSector;
  return job.dst.x == 1 && common_alignment(wanted, {address_of(job.dst), steps * size}) == wanted;
}

void choose_storing(const Job& job, const Store& store, BandedTask& task) {
  const bool looks_up = store.lookup != nullptr;
  const bool wide = looks_up && task.lookup_fits() && task.element_bytes > 1;
  const bool interleaved = job.dst.x == task.planes && task.job.dst.c == 1 &&
                           task.channels == task.planes && task.job.channels == task.planes;
  const bool dense = (job.dst.x == 1 || interleaved) && !store.patches;
  if (wide && suits_pairs(job, store, task)) {
    task.storing = task.element_bytes == 2 ? Storing::kPairsOf2 : Storing::kPairsOf4;
  } else if (!looks_up && dense && task.job.dst.x > 1) {
    task.storing = Storing::kPixels;
  } else {
    const bool runs = (wide || !looks_up) && dense && task.tile_columns.value % 2 == 0;
    task.storing = runs ? Storing::kRuns : Storing::kElements;
  }
  task.run_channels = SmallDivisor::of(task.storing == Storing::kRuns ? job.dst.x : 1);
}

// Keeping groups is quicker than keeping sums, unless the height shrinks and only the latter leaves
// registers for a tile's steps. The form is the first with which a tile needs the fewest parts.
void choose_passes(bool vertical_first, BandedTask& task) {
  const Job& job = task.job;
  const auto steps = static_cast<int32_t>(ceil_div(job.x.span(task.tile_columns.value), kStep));
  const auto most_steps = [&](bool keeps_groups) {
    return form_of(form_count(task.planes, keeps_groups) - 1).steps;
  };
  const bool wants_sums = !vertical_first && std::min(steps, most_steps(false)) > most_steps(true);
  const auto groups =
      static_cast<int32_t>(ceil_div(job.y.span(kBandRows) + kGroupRows - 1, kGroupRows));
  task.keeps_groups = groups <= kKeptGroups && !(wants_sums && job.y.scale >= 2);
  task.band_bytes = ceil_div(task.keeps_groups ? kKeptGroups : groups, 2) * kPairBytes;
  if (vertical_first) {
    task.parts = 1;
    task.steps = round_up(steps, 2);
    return;
  }
  task.parts = ceil_div(steps, most_steps(task.keeps_groups));
  task.form = 0;
  while (form_of(task.form).in_parts != (task.parts > 1) ||
         form_of(task.form).steps * task.parts < steps) {
    ++task.form;
  }
  task.steps = form_of(task.form).steps;
}

// No task's tables take more. So whatever shares its launch, the ring has the rest.
int32_t most_table_bytes(const BlockShape& block) { return block.shared_bytes * 2 / 5; }

// False if two groups do not fit the ring, or a line has more stretches than the block has warps.
bool lay_out_lines(bool vertical_first, BandedTask& task) {
  const Job& job = task.job;
  const int64_t pixels = job.x.span(task.strip_columns());
  const int64_t gap = kChunk - 1;  // keeps the planes' chunks apart
  const bool planar = job.src.x < task.planes;
  const int64_t plane_bytes = planar ? pixels + gap + ((job.src.c - pixels - gap) & gap) : 0;
  const int64_t last_plane = (task.planes - 1) * plane_bytes;
  const int64_t stretches =
      vertical_first ? ceil_div(last_plane + pixels * job.src.x, kStretchBytes) : 0;

  // A line holds all that the last tile's steps read, wherever in a chunk it starts, and a word to
  // spare. 48 bytes modulo 128 spread 8 lines over the banks.
  const int64_t last_tile =
      std::min<int64_t>(ceiling((task.tiles.value - 1) * task.tile_columns.value * job.x.scale) + 1,
                        job.x.source - 1);
  const int64_t reach =
      std::max(last_plane + (last_tile + task.parts * task.steps * kStep) * job.src.x,
               stretches * kStretchBytes);
  const int64_t line_bytes = round_up(reach + gap + 4 + 80, kCacheLine) - 80;
  if (stretches > task.block.filters ||
      2 * kGroupRows * line_bytes >
          task.block.shared_bytes - most_table_bytes(task.block) - task.block.ring_at) {
    return false;
  }
  task.plane_bytes = static_cast<int32_t>(plane_bytes);
  task.stretches = static_cast<int32_t>(stretches);
  task.line_bytes = static_cast<int32_t>(line_bytes);
  return true;
}

// Chooses the sections, and gives the tables their places. False if those do not fit.
bool lay_out_tables(Cut cut, BandedTask& task) {
  const int32_t columns = task.strip_columns(), tiles = task.tiles.value;
  const int32_t middle = task.vertical_first() ? 2 * kBandRows * task.line_bytes : 0;
  // A stage's rows have a word to spare, and start in different banks.
  const int32_t run_channels = task.run_channels.value;
  task.stage_pitch = round_up(tiles * kTileColumns * run_channels + 4 + 32, 64) - 32;
  const int32_t stage_rows = task.stores_pairs() ? 0 : task.planes / run_channels * kBandRows;
  const auto lay_out = [&](int32_t bands) {
    Tables& tables = task.tables;
    tables.begin = task.block.shared_bytes;
    const auto take = [&](int64_t bytes) {
      return tables.begin -= static_cast<int32_t>(round_up(bytes, kChunk));
    };
    tables.column_offsets = take(columns * sizeof(int64_t));
    tables.horizontal_weights = take(columns * task.column_bytes);
    tables.sums = take(task.parts > 1 ? tiles * 2 * task.planes * kSumBytes : 0);
    tables.stages[0] = take(stage_rows * task.stage_pitch);
    tables.stages[1] = take(task.storing != Storing::kPixels ? stage_rows * task.stage_pitch : 0);
    tables.bands = take((bands + 2) * sizeof(BandEntry));
    tables.vertical_weights = take(bands * task.band_bytes);
    tables.outputs = tables.middle =
        take(std::max<int64_t>((columns + bands * kBandRows) * sizeof(OutputEntry), middle));
    return task.block.shared_bytes - tables.begin;
  };
  const int32_t fixed = lay_out(0), rows = task.job.y.outputs, bands = ceil_div(rows, kBandRows);
  const auto each =
      static_cast<int32_t>(task.band_bytes + sizeof(BandEntry) + kBandRows * sizeof(OutputEntry));
  int32_t most = std::min((most_table_bytes(task.block) - fixed) / each, cut.most_bands);
  if (most < 1) return false;
  if (cut.sharing == Sharing::kBySections) {
    const int64_t sections = task.block.most_blocks / (int64_t{task.strips.value} * task.slices);
    if (sections == 0) return false;
    task.section_rows = ceil_div(rows, sections);
    if (task.section_rows > most * kBandRows) return false;
  } else {
    // A third slot in the ring is worth shorter sections.
    const int32_t beside_three =
        task.block.shared_bytes - task.block.ring_at - 3 * task.slot_bytes();
    if (const int32_t fewer = (beside_three - fixed) / each; 2 * fewer >= std::min(most, bands)) {
      most = clamp(fewer, 1, most);
    }
    task.section_rows = even_share(bands, most) * kBandRows;
  }
  task.sections = ceil_div(rows, task.section_rows);
  lay_out(ceil_div(task.section_rows, kBandRows));
  return true;
}

}  // namespace

bool cut_into_panels(const Job& job, const Store& store, Cut cut, BandedTask& task) {
  const bool vertical_first = job.first_pass == Pass::kVertical && !job.x.picks();
  task.tile_columns = SmallDivisor::of(cut.columns);
  choose_storing(job, store, task);
  choose_passes(vertical_first, task);
  const int32_t all = ceil_div(job.x.outputs, cut.columns);
  for (int32_t most = task.block.filters / task.parts; most > 0; most = task.tiles.value - 1) {
    task.tiles = SmallDivisor::of(even_share(all, most));
    task.strips = Divisor::of(ceil_div(all, task.tiles.value));
    if (lay_out_lines(vertical_first, task) && lay_out_tables(cut, task)) return true;
  }
  return false;
}

}  // namespace tvr::cuda::banded
