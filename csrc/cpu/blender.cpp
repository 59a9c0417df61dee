#include "cpu/blender.h"

#include "core/weights.h"
#include "cpu/filter/filter.h"

namespace tvr::cpu {
namespace {

constexpr int64_t kBandBytes = 128 << 10;
constexpr int64_t kMostChannels = 64, kLeastChannelRun = 8;

// The kernels read and write whole vectors, and chunks of them, beyond the last sum.
constexpr int64_t kSpare = kChunkVectors * kMostLanes;

}  // namespace

template <class Real>
Blender<Real>::Blender(const Isa& isa, const Store& store)
    : dtype_(store.from), kernels_(choose_kernels<Real>(isa, store)) {}

template <class Real>
const Part& Blender<Real>::prepare(const Part& part) {
  part_ = &part;
  image_ = part;
  image_.depth = nullptr;
  // Every plane is shown at one address. The count only tells a route what is worth planning.
  image_.images = static_cast<int32_t>(std::min<int64_t>(part.images * part.planes(), INT32_MAX));
  image_.src.n = image_.dst.n = 0;
  image_.blended = !part.depth->axis.picks();
  if (!image_.blended) return image_;

  totals_ = Totals(part.depth->axis);
  weighted_ = -1;
  rows_.resize(part.y.count);
  for (int32_t y = 0; y < part.y.count; ++y) rows_[y] = part.y.window(y);
  columns_ = hull(part.x.count, [&](int32_t x) { return part.x.window(x); });
  group_ = std::min<int64_t>(tile_channels(part), kMostChannels);
  interleaved_ = part.src.c == 1 && (part.src.x == group_ || group_ >= kLeastChannelRun);
  const int64_t width = std::max(columns_.count, 1);
  image_.src = interleaved_ ? View{nullptr, 0, 1, width * group_, group_}
                            : View{nullptr, 0, width * part.y.axis.in_size(), width, 1};
  return image_;
}

template <class Real>
void Blender<Real>::weigh(int32_t plane) {
  const Axis& axis = part_->depth->axis;
  weighted_ = plane;
  planes_ = axis.window(plane);
  const Mean<Real> mean{static_cast<uint64_t>(mean_divisor(axis, plane))};
  weights_.clear();
  for (int32_t j = planes_.first; j < planes_.end(); ++j) {
    const double weight = axis.raw_weight(plane, j) * totals_.reciprocal(axis.normaliser(plane, j));
    weights_.push_back(is_mean(axis) ? mean.weight(planes_.count)
                                     : WeightRounder<Real>(axis)(weight));
  }
  taps_ = {&planes_, weights_.data(), planes_.count, {}};
  taps_.top_up = mean.top_up();
  taps_.skips_zeros = std::ranges::count(weights_, 0) > 0;
}

template <class Real>
void Blender<Real>::go_to_plane(const Tile& tile) {
  const Part& part = *part_;
  const Depth& depth = *part.depth;
  image_.dst.data = element(part.dst, dtype_, tile.image * part.dst.n + tile.plane * depth.dst);
  if (!image_.blended) {
    const int64_t plane = depth.axis.pick(tile.plane);
    image_.src.data = element(part.src, dtype_, tile.image * part.src.n + plane * depth.src);
    return;
  }
  if (weighted_ != tile.plane) weigh(tile.plane);
  first_plane_ = part.src;
  first_plane_.advance(tile.image * part.src.n + planes_.first * depth.src, dtype_);
}

template <class Real>
int64_t Blender<Real>::rows_at_a_time(int64_t band_rows) const {
  const double row_bytes = 1.0 * std::max(columns_.count, 1) * group_ * sizeof(Real);
  const double fitting = kBandBytes / (row_bytes * std::max(part_->y.axis.stride(), 0x1p-10));
  return round_up(static_cast<int64_t>(fitting) + 1, band_rows);
}

template <class Real>
void Blender<Real>::blend(const Tile& band) {
  const Window all = hull(&rows_[band.row_begin], band.row_end - band.row_begin);
  View& sums = image_.src;
  if (!interleaved_) sums.c = sums.y * all.count + kSpare;
  const int64_t count = interleaved_ ? sums.y * all.count + kSpare : sums.c * group_;
  sums.data = sums_.reserve(count);
  sums.advance(-(band.channel_begin * sums.c + all.first * sums.y + columns_.first * sums.x),
               kDtypeOf<Real>);

  // Rows between the windows are left out. A flip reverses the windows, but not the order of the
  // writes, which must rise.
  Window run{all.first, 0};
  for (int64_t i = 0; i < band.row_end - band.row_begin; ++i) {
    const Window window = rows_[part_->y.axis.flip ? band.row_end - 1 - i : band.row_begin + i];
    if (window.count == 0) continue;
    if (window.first > run.end()) blend_rows(band, std::exchange(run, window));
    run.count = std::max(run.end(), window.end()) - run.first;
  }
  blend_rows(band, run);
}

template <class Real>
void Blender<Real>::blend_rows(const Tile& band, Window rows) {
  const View &src = first_plane_, &sums = image_.src;
  const int64_t channels = band.channel_end - band.channel_begin;
  // From the innermost in `sums`. Each joins the one before into a longer run if it can.
  struct Loop {
    int64_t count, from, to;
  };
  const Loop across{columns_.count, src.x, sums.x}, down{rows.count, src.y, sums.y},
      deep{channels, src.c, sums.c};
  auto loops = interleaved_ ? std::array{deep, across, down} : std::array{across, down, deep};
  Loop& run = loops[0];
  for (Loop& next : std::span(loops).subspan(1)) {
    if (run.count == 1 && next.to == 1) run.from = next.from;
    if (next.from != run.count * run.from || next.to != run.count) break;
    run.count *= std::exchange(next.count, 1);
  }
  const auto corner = [&](const View& view) {
    return band.channel_begin * view.c + rows.first * view.y + columns_.first * view.x;
  };
  for (int64_t i = 0; i < loops[2].count; ++i) {
    for (int64_t j = 0; j < loops[1].count; ++j) {
      const int64_t from = corner(src) + i * loops[2].from + j * loops[1].from;
      const int64_t to = corner(sums) + i * loops[2].to + j * loops[1].to;
      kernels_.blend({element(src, dtype_, from), run.count, run.from, part_->depth->src}, taps_,
                     static_cast<Real*>(element(sums, kDtypeOf<Real>, to)));
    }
  }
}

template class Blender<float>;
template class Blender<double>;

}  // namespace tvr::cpu
