#include "cpu/two_taps/two_taps.h"

#include <utility>

#include "core/probe.h"
#include "cpu/kept.h"

namespace tvr::cpu {
namespace {

// Channels that go one at a time take turns after this many rows, which are then still in a cache.
constexpr int64_t kRowsInTurn = 32;

// Whether all channels can be made together, and straight into `dst`.
bool takes_whole_pixels(const Part& part, const Store& store) {
  const View &src = part.src, &dst = part.dst;
  const bool fills = dst.x == part.channels || (part.owns_gaps && dst.x > part.channels);
  return !store.converts() && src.c == 1 && std::abs(dst.c) == 1 && fills &&
         dst.x <= TapTable::kLoadBytes && tile_channels(part) == part.channels;
}

// For any table without groups.
void blend_plainly(const TapTable& table, const RowPair& pair, bool ties_to_even, uint8_t* target) {
  const auto [columns, step, channels, lanes, reversed, wants_groups] = table.key;
  for (const SourceRow row : std::span(pair.rows, pair.fresh)) {
    for (int32_t lane = 0; lane < lanes; ++lane) {
      const uint8_t* const pixels = row.pixels + (reversed ? channels - 1 - lane : lane);
      uint16_t* sum = row.sums + lane;
      for (const TwoTaps& x : table.taps) {
        *sum =
            lane < channels ? blend_columns(pixels[x.first * step], pixels[x.second * step], x) : 0;
        sum += lanes;
      }
    }
  }
  const auto [first, second] = pair.rows;
  const TwoTaps y{0, 0, first.weight, second.weight};
  for (int64_t i = 0, values = table.values; i < values; ++i) {
    target[i] = blend_rows(first.sums[i], second.sums[i], y, ties_to_even);
  }
}

}  // namespace

// A band starts with no sums at hand.
int64_t TwoTapFilter::band_rows(const Isa&, const Part& part) {
  return static_cast<int64_t>(std::clamp<double>(8 / part.y.axis.scale, 1, part.y.count));
}

void TwoTapFilter::prepare(const Part& part) {
  part_ = &part;
  fetch_table(rows_, part.y);
  const bool whole = takes_whole_pixels(part, store_);
  const int32_t lanes = whole ? static_cast<int32_t>(part.dst.x) : 1;
  const bool vectors =
      isa_.two_taps.blend != nullptr && !part.ties_to_even && !probe::forced("plain");
  fetch_table(columns_, {part.x, part.src.x, whole ? part.channels : 1, lanes,
                         whole && part.dst.c < 0, vectors});
  probe::note(columns_->loads > 0 ? isa_.two_taps.name : "two_taps_portable");

  const int64_t room = round_up(int64_t{part.x.count} * lanes, TapTable::kGroupValues);
  sums_of_[0] = sums_.reserve(2 * room);
  sums_of_[1] = sums_of_[0] + room;
  held_[0] = held_[1] = nullptr;
  const Axis& y = part.y.axis;
  ahead_ = static_cast<int64_t>(std::max(y.scale + 0.5, 2.0)) * (y.flip ? -1 : 1) * part.src.y;

  writes_in_place_ = whole || (!store_.converts() && part.dst.x == 1);
  if (writes_in_place_) return;
  plane_.reserve(part.x.count);
  if (!lookup_) lookup_.emplace(isa_, store_);
}

void TwoTapFilter::run(const Tile& tile) {
  for (int64_t y = tile.row_begin; y < tile.row_end; y += kRowsInTurn) {
    for (int64_t c = tile.channel_begin; c < tile.channel_end; c += columns_->key.channels) {
      run_rows(tile.image, c, y, std::min(y + kRowsInTurn, tile.row_end));
    }
  }
}

void TwoTapFilter::run_rows(int64_t image, int64_t channel, int64_t begin, int64_t end) {
  const Part& part = *part_;
  const TapTable& table = *columns_;
  const View &src = part.src, &dst = part.dst;
  const uint8_t* source = static_cast<const uint8_t*>(src.data) + image * src.n + channel * src.c;
  const int64_t first_lane = table.key.reversed ? table.key.channels - 1 : channel;
  for (int64_t y = begin; y < end; ++y) {
    const RowPair pair = next_pair(source, rows_->taps[y]);
    void* const target = element(dst, store_.to, image * dst.n + first_lane * dst.c + y * dst.y);
    uint8_t* const bytes = writes_in_place_ ? static_cast<uint8_t*>(target) : plane_.data();
    if (table.loads > 0) {
      isa_.two_taps.blend(table, pair, bytes);
    } else {
      blend_plainly(table, pair, part.ties_to_even, bytes);
    }
    if (!writes_in_place_) lookup_->write(bytes, part.x.count, channel, target, dst.x);
  }
}

// A row that is not at hand takes the place of one that this output does not need.
RowPair TwoTapFilter::next_pair(const uint8_t* source, const TwoTaps& taps) {
  const uint8_t* const upper = source + taps.first * part_->src.y;
  const uint8_t* const lower = source + taps.second * part_->src.y;
  const int up = held_[1] == upper || (held_[0] == lower && lower != upper);
  const int low = lower == upper ? up : 1 - up;
  const bool fresh_upper = std::exchange(held_[up], upper) != upper;
  const bool fresh_lower = std::exchange(held_[low], lower) != lower;
  const bool is_final = fresh_upper && fresh_lower && part_->y.axis.scale >= 2;
  if (is_final) held_[0] = held_[1] = nullptr;

  RowPair pair{{}, fresh_upper + fresh_lower, is_final, ahead_};
  pair.rows[!fresh_upper] = {upper, sums_of_[up], taps.first_weight};
  pair.rows[fresh_upper] = {lower, sums_of_[low], taps.second_weight};
  return pair;
}

}  // namespace tvr::cpu
