#include "cpu/fixed/fixed.h"

namespace tvr::cpu {
namespace {

constexpr int64_t kMiddleBytes = 256 << 10;
// A tile reads this many times the rows that it shares with the next.
constexpr double kOverlapShare = 6;

Outputs copy_of(int32_t size) { return all_outputs(make_axis(size, size, {}, {})); }

}  // namespace

FixedPoint::FixedPoint(const Isa& isa, const Store& store)
    : isa_(isa), to_(store.to), last_(isa, store) {}

int64_t FixedPoint::band_rows(const Isa& isa, const Part& part) {
  const Axis& y = part.y.axis;
  const double rows = kOverlapShare * (y.taps + isa.fixed.lanes / 2) / y.stride();
  return static_cast<int64_t>(std::clamp<double>(rows, 1, part.y.count));
}

void FixedPoint::prepare(const Part& part) {
  part_ = &part;
  reads_ = {};
  // The order shows only if both passes round.
  if (part.first_pass == Pass::kVertical && !part.y.axis.picks() && !part.x.axis.picks()) {
    reads_ = hull(part.x.count, [&](int32_t i) { return part.x.window(i); });
  }
  reads_.count > 0 ? prepare_two_stages() : last_.prepare(part);
}

void FixedPoint::prepare_two_stages() {
  Part down = *part_, across = *part_;
  const int64_t channels = std::min(down.channels, kMostFixedChannels), width = reads_.count;
  const int64_t fitting = round_up(kMiddleBytes / (width * channels) + 1, kMostLanes);
  middle_rows_ = static_cast<int32_t>(std::min<int64_t>(fitting, down.y.count));
  const View middle{middle_.reserve(middle_rows_ * channels * width), 0, width, channels * width,
                    1};

  down.dst = across.src = middle;
  down.x = copy_of(reads_.count);
  across.y = copy_of(middle_rows_);
  across.x.axis.box_start -= reads_.first;
  across.x.axis.source = reads_.count;
  if (first_ == nullptr) first_ = std::make_unique<Stage>(isa_, kKeepBytes);
  first_->prepare(down);
  last_.prepare(across);
}

void FixedPoint::run(const Tile& tile) {
  const View &src = part_->src, &dst = part_->dst;
  const Window rows{static_cast<int32_t>(tile.row_begin),
                    static_cast<int32_t>(tile.row_end - tile.row_begin)};
  for (int64_t c = tile.channel_begin; c < tile.channel_end; c += kMostFixedChannels) {
    const Stage::Patch patch{
        static_cast<const uint8_t*>(src.data) + tile.image * src.n + c * src.c,
        element(dst, to_, tile.image * dst.n + c * dst.c + rows.first * dst.y),
        static_cast<int32_t>(c),
        static_cast<int>(std::min<int64_t>(kMostFixedChannels, tile.channel_end - c)), rows};
    reads_.count > 0 ? run_two_stages(patch) : last_.run(patch);
  }
}

void FixedPoint::run_two_stages(const Stage::Patch& patch) {
  const uint8_t* source = patch.source + reads_.first * part_->src.x;
  char* target = static_cast<char*>(patch.target);
  for (int32_t done = 0, count; done < patch.rows.count; done += count) {
    count = std::min(middle_rows_, patch.rows.count - done);
    first_->run({source, middle_.data(), 0, patch.channels, {patch.rows.first + done, count}});
    last_.run({middle_.data(),
               target + done * part_->dst.y * element_size(to_),
               patch.channel,
               patch.channels,
               {0, count}});
  }
}

}  // namespace tvr::cpu
