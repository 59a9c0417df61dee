// Which jobs the tensor-core kernel can take, and how it cuts them into strips and bands.
#include <algorithm>
#include <bit>
#include <cmath>

#include "cuda/families/family.h"
#include "cuda/families/mma/task.h"

namespace tvr::cuda {
namespace {

// A block has a start-up to pay, which fewer lines in a band would not repay.
constexpr int32_t kLeastBandLines = 96;

// The most outputs that `values` neighbours belong to, if the first is a multiple of `grain`,
// a power of two.
int32_t outputs_spanned(const MmaPass& pass, int32_t values, int32_t grain) {
  const int32_t lanes = pass.lanes.value;
  return ceil_div(values + lanes - common_alignment(grain, {lanes}), lanes);
}

// The most bytes that a tile reads, if it starts on a multiple of `alignment`.
int32_t band_bytes(const Axis& axis, const MmaPass& pass, int32_t tile, int32_t alignment) {
  const auto pixels = static_cast<int32_t>(axis.span(outputs_spanned(pass, tile, tile)));
  return pass.bytes_of(pixels) + alignment - common_alignment(alignment, {pass.pitch.value});
}

// Fills in all that the tables follow from. False if the extents, strides or windows do not suit.
bool describe(const Job& job, MmaTask& task) {
  const int32_t lanes = adjacent_channels(job);
  if (job.src.x > int64_t{4} * lanes || job.src.x > kMaxExtent / job.x.source ||
      int64_t{lanes} * job.x.outputs > kMaxExtent ||
      std::max({job.src.y, job.dst.y, int64_t{job.y.source}, int64_t{job.y.outputs}}) >
          kMaxExtent / kChunk ||
      int64_t{job.images} * job.channels > INT32_MAX) {
    return false;
  }
  task.job = job;
  task.first = {lanes * job.x.outputs, 0, Divisor::of(lanes), Divisor::of(job.src.x), nullptr};
  task.second = {job.y.outputs, 0, Divisor::of(1), Divisor::of(1), nullptr};
  if (task.vertical_first()) std::swap(task.first, task.second);
  task.first.slabs = ceil_div(band_bytes(task.first_axis(), task.first, kFirstTile, 8), kSlab);
  task.second.slabs =
      ceil_div(band_bytes(task.second_axis(), task.second, kSecondTile, kPacket), kSlab);
  task.string_words = Divisor::of((task.first_axis().taps - 1) * task.first.pitch.value / 4 + 1);
  return std::max(task.first.slabs, task.second.slabs) <= kMostSlabs &&
         task.first_axis().outputs <= kMaxExtent / task.string_words.value;
}

void place_tables(Task& any, const Store&, Arena& arena) {
  auto& task = any.as<MmaTask>();
  const int64_t outputs = task.first_axis().outputs;
  task.first.bits = arena.take<int32_t>(2);
  task.second.bits = task.first.bits + 1;
  task.firsts = arena.take<int32_t>(outputs);
  task.strings = arena.take<Limbs>(1 + outputs * task.string_words.value);
  task.first_packets = arena.take<int32_t>(task.second_tiles());
  task.fragments =
      arena.take<Limbs>(int64_t{task.second_tiles()} * task.second.slabs, kFragmentsBytes);
}

// The widest loads that the source allows, unless narrower ones save a slab.
void choose_loads(MmaTask& task) {
  const Job& job = task.job;
  const auto slabs = [&](int32_t alignment) {
    return ceil_div(band_bytes(task.first_axis(), task.first, kFirstTile, alignment), kSlab);
  };
  const int32_t allowed = slice_alignment(job, job.src, 1, adjacent_channels(job), job.src.y);
  task.alignment = task.vertical_first() || (allowed >= 8 && slabs(8) == slabs(4)) ? 8
                   : allowed >= 4                                                  ? 4
                                                                                   : 1;
  const int32_t needed = slabs(task.alignment);
  task.variant = variant_for(task.vertical_first(), needed);
  const int32_t kept = kMmaVariants[task.vertical_first()][task.variant].slabs;
  task.first.slabs = kept > 0 ? kept : round_up(needed, kFetchedSlabs);
}

int32_t tiles_per_warp(const MmaTask& task) {
  return kMmaVariants[task.vertical_first()][task.variant].tiles;
}

// Lays out the shared memory of a strip of `tiles`, and returns its size; or 0 if `room` is too
// little.
int32_t lay_out(MmaTask& task, const Store& store, int32_t tiles, int32_t room) {
  const bool vertical = task.vertical_first();
  const Axis& axis = task.first_axis();
  const int32_t hops = outputs_spanned(task.first, (tiles - 1) * kFirstTile + 1, kFirstTile) - 1;
  const auto travel = static_cast<int32_t>(std::min(hops * axis.scale + 1.001, 1.0 * axis.source));
  // From the strip's first byte to the end of its last tile's last slab.
  const int64_t reach =
      int64_t{travel} * task.first.pitch.value + task.alignment - 1 + task.first.slabs * kSlab;
  if (reach > room) return 0;
  // Rows lie 32 bytes apart in the banks, and have a word to spare for unaligned loads.
  task.row_bytes = static_cast<int32_t>(round_up(reach + 3, 64)) + 32;
  task.stage_bytes = vertical ? static_cast<int32_t>(ceil_div(reach, 8)) * kEightShortRows
                              : kSlab * task.row_bytes;

  const int32_t band = band_bytes(task.second_axis(), task.second, kSecondTile, kPacket);
  task.ring.packets = std::bit_ceil(static_cast<uint32_t>(ceil_div(band, kPacket) + 3));
  task.ring.packet_bytes = tiles_per_warp(task) * kPacketBytes;
  task.ring.bytes = task.ring.packets * task.ring.packet_bytes;
  const double values_per_step =
      1.0 * kSlab * task.second.lanes.value / task.second.pitch.value / task.second_axis().scale;
  task.batch = static_cast<int32_t>(
      std::min<double>(std::ceil(values_per_step / kSecondTile), staged_tiles(vertical)));
  task.batch_bytes = task.batch * task.second.slabs * kFragmentsBytes;
  const int32_t strip = tiles * kFirstTile;
  const int32_t staged = (vertical ? staged_tiles(vertical) : task.batch) * kSecondTile;
  task.result_row_bytes = ((vertical ? staged : strip) + kChunk) | kChunk;
  task.result_bytes = (vertical ? strip : staged) * task.result_row_bytes;
  const int32_t results = (vertical ? 1 : 2) * task.result_bytes;
  const int64_t lookup = lookup_bytes(store, task.lanes());
  task.lookup_entries = static_cast<int32_t>(lookup / element_size(store.to));

  task.tiles = tiles;
  task.rings_at = kMmaHeaderBytes + 2 * task.stage_bytes;
  task.fragments_at = task.rings_at + kMmaWarps * task.ring.bytes;
  task.results_at = task.fragments_at + 2 * task.batch_bytes;
  task.lookup_at = task.results_at + results;
  const int64_t bytes = task.lookup_at + lookup;
  return bytes <= room ? static_cast<int32_t>(bytes) : 0;
}

// The widest strips that fit, or none narrower than `least`.
int32_t fit_strips(MmaTask& task, const Store& store, int32_t least, int32_t room) {
  const int32_t all = ceil_div(task.first.values, kFirstTile);
  const int32_t most = kMmaWarps * tiles_per_warp(task);
  for (int32_t tiles = most; tiles >= least; tiles -= tiles > kMmaWarps ? kMmaWarps : 1) {
    // Even strips, but only in steps that keep all warps equally busy.
    const int32_t even = even_share(all, tiles);
    const int32_t width = even > kMmaWarps ? round_up(even, kMmaWarps) : even;
    if (const int32_t bytes = lay_out(task, store, width, room)) return bytes;
  }
  return 0;
}

// Whether two neighbours in a row of a plane, from an even one on, can be one store.
bool stores_pairs(const Job& job, const Store& store) {
  const Patches& patches = store.patches;
  const int64_t size = element_size(store.to);
  const int32_t alignment = slice_alignment(job, job.dst, size, 1, job.dst.y);
  return job.dst.x == 1 && common_alignment(alignment, {patches.side * size, patches.stride * size,
                                                        patches.repeat_stride * size}) >= 2 * size;
}

// A strip that ends inside a patch leaves each of its rows to two blocks.
int32_t strip_values(const MmaTask& task) {
  const int32_t most = task.tiles * kFirstTile, patch = task.patches.side * task.lanes();
  if (!task.patches || task.vertical_first() || most < 3 * patch) return most;
  return most - most % patch;
}

// Without patches, going down columns is up to 1.5 times as fast as going along rows.
Drain choose_drain(const Job& job, const Store& store, int32_t lanes) {
  if (std::abs(job.dst.x) == 1 && store.patches) {
    if (stores_pairs(job, store) && store.patches.side <= 2 * kWarp) return Drain::kPairs;
    if (store.patches.side <= kWarp) return Drain::kPlanes;
  }
  if (store.patches) return Drain::kPatches;
  if (store.converts() || job.dst.x != lanes || (lanes > 1 && job.dst.c != 1)) {
    return Drain::kElements;
  }
  return slice_alignment(job, job.dst, 1, lanes, job.dst.y) == kChunk ? Drain::kChunks
                                                                      : Drain::kUnalignedChunks;
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  auto& task = any.as<MmaTask>();
  if (!describe(job, task)) return std::nullopt;
  choose_loads(task);
  const Store& store = call.request.store;
  const int32_t usual = std::min(gpu.shared_bytes / kMmaResidents - 1024, kMaxSharedBytesFromSm80);
  int32_t shared_bytes = fit_strips(task, store, kMmaWarps, usual);
  const bool large = shared_bytes == 0;
  if (large) shared_bytes = fit_strips(task, store, 1, kMaxSharedBytesFromSm80);
  if (shared_bytes == 0) return std::nullopt;

  const int32_t lanes = adjacent_channels(job), slices = job.channels / lanes;
  task.job = without_flips(job, store);
  task.src_end = source_end(job, store);
  task.drain = choose_drain(task.job, store, lanes);
  task.patches = store.patches;
  task.strip_values = strip_values(task);
  task.strips = Divisor::of(ceil_div(task.first.values, task.strip_values));
  task.slices = Divisor::of(slices);
  task.all_slices = Divisor::of(job.images * slices);

  const int64_t strips = int64_t{task.strips.value} * task.all_slices.value;
  const double resident = gpu.resident(shared_bytes, kMmaResidents) * gpu.multiprocessors;
  const int32_t lines =
      std::max(task.second.bytes_of(task.second_axis().source), task.second.values);
  // A batch's blocks differ in length, so it takes more to end evenly. Columns take twice as long.
  const double waves = gpu.alone ? kWaves : (kWaves + 1) * (task.vertical_first() ? 2 : 1);
  const double bands = std::min(waves * resident / strips, 1.0 * lines / kLeastBandLines);
  task.bands = plan_bands(2 * task.second_tiles(), bands, gpu.alone ? kTapered : kEven);
  return Grid{strips * task.bands.count, shared_bytes, large};
}

bool can(const Job& job, const Call& call) {
  return job.is_fixed_point() && call.gpu.capability >= 80;
}

constexpr Family::Tables kTables{place_tables, TVR_LAUNCHER(write_mma_tables)};

}  // namespace

size_t mma_table_bytes(const Job& job) {
  Task task{};
  Arena arena(nullptr);
  if (describe(job, task.as<MmaTask>())) place_tables(task, {}, arena);
  return arena.size();
}

const Family kMma{"cuda.mma", can, plan, TVR_LAUNCHER(launch_mma), kTables};

}  // namespace tvr::cuda
