#include "cpu/filter/filter.h"

#include <algorithm>
#include <span>

#include "core/probe.h"
#include "cpu/clear.h"
#include "cpu/kept.h"

namespace tvr::cpu {
namespace {

// A strip after the vertical pass, in vectors: half of a second-level cache.
constexpr int64_t kStripVectors = 8192;
// The vertical pass makes a strip in slices. Small ones are still in the first-level cache when
// they are transposed, but read rows in short pieces. That pays only if the rows are few.
constexpr int64_t kSmallSliceBytes = 32 << 10, kLargeSliceBytes = 1 << 20, kMostSmallSliceTaps = 4;
// How far along a row the vertical pass prefetches, where it does not look to the rows below.
constexpr int64_t kBytesAhead = 256;
// A strip is widened until the columns that it shares with the next are this small a part of it.
constexpr int64_t kOverlapShare = 16;
constexpr int64_t kMostStripPixels = 1 << 16;
// The bytes that the horizontal pass makes before they are written.
constexpr int64_t kPieceBytes = 16 << 10;
// Fewer channels go in a patch, down to one, if its vectors would take more than this.
constexpr int64_t kMostBufferBytes = 2 << 20;

// Numbers of adjoining channels.
constexpr int64_t kMostChannelsWithGaps = 8;  // pixels this close are read with what lies between
constexpr int64_t kLeastChannelRun = 8;       // worth a run of their own for each pixel
constexpr int64_t kLeastDeepChannels = 16;    // enough to fill vectors without a transpose
constexpr int64_t kMostChannels = 512;        // in one patch

// Some pixels and channels of a view as `count` runs of `length` elements, `step` apart. The runs
// start `stride` elements apart in the view and `pitch` vectors apart in a buffer.
struct Runs {
  int64_t count, length, step, stride, pitch;
  Order order;
};

// The longest contiguous runs that there are. The buffer has room for `spare` more pixels.
Runs runs_of(const View& view, int64_t pixels, int64_t channels, int64_t spare, int chunk) {
  if (view.c == 1 && view.x == channels) return {1, pixels * channels, 1, 0, 0, {channels, 1}};
  if (view.c == 1 && channels >= kLeastChannelRun) {
    const int64_t pitch = round_up(channels, chunk);
    return {pixels, channels, 1, view.x, pitch, {pitch, 1}};
  }
  const int64_t pitch = round_up(pixels + spare, chunk);
  return {channels, pixels, view.x, view.c, pitch, {1, pitch}};
}

// The channels to read for these. The three of an RGBA image are faster to read as four.
int64_t channels_read(const View& view, int64_t channels) {
  return view.c == 1 && view.x > channels && view.x <= kMostChannelsWithGaps ? view.x : channels;
}

// More rows are read side by side than a processor prefetches by itself. The rows to ask for are
// those of the outputs that are made next, but a block of tall windows has too many for that.
int64_t read_ahead(const Part& part, tvr_dtype source, int lanes) {
  const Axis& y = part.y.axis;
  if (y.taps > kTapsPerSum) return kBytesAhead / element_size(source);
  const int64_t rows = y.picks() ? lanes * y.stride() : 2 * y.stride() + 1;
  return (y.flip ? -rows : rows) * part.src.y;
}

// Whether the widest vectors would go largely unused, down the bands or along the rows.
bool is_small(const Part& part) {
  constexpr int64_t kChunk = kChunkVectors * kMostLanes;
  const auto wastes = [](int64_t count, int64_t unit) {
    return 5 * round_up(count, unit / 2) < 4 * round_up(count, unit);
  };
  const int64_t pixel = part.src.c == 1 ? part.channels : 1;
  const int64_t read = part.x.axis.in_size() * pixel, written = part.x.count * pixel;
  return wastes(part.y.count, kMostLanes) || wastes(std::max(read, written), kChunk) ||
         2 * read <= kChunk;
}

}  // namespace

template <class Real>
Filterer<Real>::Filterer(const Isa& isa, const Store& store) : isa_(isa), store_(store) {
  if (store.lookup != nullptr) lookup_.emplace(isa, store);
}

template <class Real>
int64_t Filterer<Real>::band_rows(const Isa& isa, const Part&) {
  return choose_kernels<Real>(isa, kKeepBytes).lanes;
}

template <class Real>
void Filterer<Real>::prepare(const Part& part) {
  part_ = &part;
  kernels_ = choose_kernels<Real>(isa_, lookup_ ? kKeepBytes : store_, is_small(part));
  probe::note(kernels_.name);
  fetch_rows();
  fetch_table(columns_, part.x);
  choose_first_passes();
  ahead_ = read_ahead(part, source_, kernels_.lanes);
  group_ = std::min<int64_t>(tile_channels(part), kMostChannels);
  cut_strips();
  // Wide windows make wide strips, whatever the cache holds.
  const int64_t channel_bytes = (widest_ + part.x.axis.taps) * kernels_.lanes * sizeof(Real);
  group_ = std::clamp<int64_t>(kMostBufferBytes / channel_bytes, 1, group_);
  reserve_buffers();
}

template <class Real>
void Filterer<Real>::fetch_rows() {
  if (is_sparse(*part_, store_)) {
    probe::note("filter_sparse");
    fetch_table(sparse_, part_->y);
    rows_ = sparse_;
    return;
  }
  if (sparse_) rows_ = sparse_ = nullptr;  // it may have the key of the table that is wanted
  fetch_table(rows_, part_->y);
}

template <class Real>
void Filterer<Real>::choose_first_passes() {
  if (part_->blended) {
    source_ = kDtypeOf<Real>;
    vertical_ = kernels_.vertical_of_sums;
    deep_vertical_ = kernels_.deep_vertical_of_sums;
    return;
  }
  const bool by_units = kernels_.vertical_by_units != nullptr && !rows_->units.empty();
  source_ = store_.from;
  vertical_ = part_->y.axis.picks() ? kernels_.vertical_picking
              : by_units            ? kernels_.vertical_by_units
                                    : kernels_.vertical;
  deep_vertical_ = kernels_.deep_vertical;
  if (by_units) probe::note("filter_integer");
}

template <class Real>
void Filterer<Real>::cut_strips() {
  const int64_t width = part_->x.count;
  const std::vector<Window>& windows = columns_->windows;
  const double ratio = std::max(hull(windows.data(), width).count, 1) / static_cast<double>(width);
  const int64_t pixel_bytes = group_ * kernels_.lanes * sizeof(Real);
  const double fitting = kStripVectors / (group_ * ratio);
  const double overlap = part_->x.axis.taps / ratio - 1;
  const double widened = std::min(kOverlapShare * overlap, kMostStripPixels / ratio);
  const auto most = static_cast<int64_t>(std::clamp(std::max(fitting, widened), 1.0, 1.0 * width));
  const int multiple = std::max(kernels_.lanes, kPixelsAtOnce);
  const int64_t pixels = round_up(ceil_div(width, ceil_div(width, most)), multiple);

  piece_ = std::min(pixels, round_up(ceil_div(kPieceBytes, pixel_bytes), multiple));
  strips_.clear();
  widest_ = 0;
  strip_windows_.resize(windows.size());
  for (int64_t begin = 0; begin < width; begin += pixels) {
    const int64_t count = std::min(pixels, width - begin);
    const Window reads = hull(&windows[begin], count);
    strips_.push_back({begin, count, reads});
    widest_ = std::max<int64_t>(widest_, reads.count);
    for (int64_t x = begin; x < begin + round_up(count, kPixelsAtOnce); ++x) {
      // An empty window reads the zeros that follow the strip.
      const Window window = windows[x];
      strip_windows_[x] = {window.count > 0 ? window.first - reads.first : reads.count,
                           window.count};
    }
  }
}

template <class Real>
void Filterer<Real>::reserve_buffers() {
  const int lanes = kernels_.lanes;
  // Enough for any order that runs_of chooses.
  const auto numbers = [&](int64_t pixels, int64_t group) {
    const int64_t chunk = kChunkVectors * lanes;
    const int64_t channels = group < kLeastChannelRun ? group : round_up(group, chunk);
    return round_up((pixels + chunk) * channels * lanes, kCacheLine);
  };
  const int64_t in = numbers(widest_ + part_->x.axis.taps, channels_read(part_->src, group_));
  const int64_t out = numbers(piece_ + kPixelsAtOnce, group_);
  in_ = memory_.reserve(in + out);
  out_ = in_ + in;
}

template <class Real>
Taps<Real> Filterer<Real>::row_taps(int64_t y) const {
  const int64_t taps = part_->y.axis.taps;
  Taps<Real> rows{&rows_->windows[y], &rows_->weights[y * taps], taps, {}};
  rows.top_up = rows_->top_up;
  rows.skips_zeros = rows_->has_zeros;
  if (!rows_->units.empty()) {
    rows.units = &rows_->units[y];
    rows.multiples = &rows_->multiples[y * round_up(taps, 2)];
  }
  return rows;
}

template <class Real>
Taps<Real> Filterer<Real>::column_taps(int64_t x, bool skips_zeros) const {
  const int64_t taps = part_->x.axis.taps;
  Taps<Real> columns{&strip_windows_[x], &columns_->weights[x * taps], taps, {0, taps}};
  columns.top_up = columns_->top_up;
  columns.skips_zeros = skips_zeros;
  return columns;
}

template <class Real>
void Filterer<Real>::run(const Tile& tile) {
  if (sparse_) return run_sparse(tile);
  for (int64_t row = tile.row_begin; row < tile.row_end; row += kernels_.lanes) {
    run_band(tile, row, std::min<int64_t>(kernels_.lanes, tile.row_end - row));
  }
}

// Rows are cleared a band at a time, so that the band's own find them in the cache.
template <class Real>
void Filterer<Real>::run_sparse(const Tile& tile) {
  int64_t row = sparse_->before(tile.row_begin);
  const int64_t end = sparse_->before(tile.row_end);
  for (Tile blank = tile; blank.row_begin < tile.row_end; blank.row_begin = blank.row_end) {
    const int64_t rows = std::min<int64_t>(kernels_.lanes, end - row);
    blank.row_end = row + rows < end ? place_of(row + rows) : tile.row_end;
    clear_rows(*part_, store_.to, blank);
    if (rows > 0) run_band(tile, row, rows);
    row += rows;
  }
}

template <class Real>
void Filterer<Real>::run_band(const Tile& tile, int64_t row, int64_t rows) {
  for (const Strip& strip : strips_) {
    for (int64_t channel = tile.channel_begin; channel < tile.channel_end; channel += group_) {
      const int64_t channels = std::min(group_, tile.channel_end - channel);
      const Patch patch{tile.image, channel, channels, row, rows};
      if (is_deep(patch)) {
        run_deep(patch, strip);
        continue;
      }
      const Order order = read(patch, strip.reads);
      const int64_t end = strip.begin + strip.pixels;
      for (int64_t x = strip.begin; x < end; x += piece_) {
        finish(patch, x, std::min(piece_, end - x), order);
      }
    }
  }
}

// The vertical pass over one run, in slices of about equal length.
template <class Real>
void Filterer<Real>::sum_rows(Run source, int64_t loadable, const Taps<Real>& rows, Real* columns) {
  const int64_t lanes = kernels_.lanes, length = source.length;
  const int64_t bytes = rows.taps <= kMostSmallSliceTaps ? kSmallSliceBytes : kLargeSliceBytes;
  const int64_t all = length * lanes * sizeof(Real), chunk = kChunkVectors * lanes;
  const int64_t slice = all <= bytes ? length : round_up(ceil_div(length, all / bytes + 1), chunk);
  char* const first = static_cast<char*>(source.data);
  for (int64_t at = 0; at < length; at += slice) {
    source.data = first + at * source.step * element_size(source_);
    source.length = std::min(slice, length - at);
    const std::span<Real> sums(columns + at * lanes, source.length * lanes);
    stretches_.sum(rows, sums, [&](const Taps<Real>& taps) {
      finite_ &= vertical_(source, std::max<int64_t>(loadable - at, 0), taps, sums.data());
    });
  }
}

// The vertical pass. It leaves `taps` pixels of zeros after the strip, for padded windows to read.
template <class Real>
Order Filterer<Real>::read(const Patch& patch, Window pixels) {
  const Part& part = *part_;
  const View& src = part.src;
  const int lanes = kernels_.lanes;
  Taps<Real> rows = row_taps(patch.row);
  const Window band = hull(rows.windows, lanes);
  rows.stretch = stretch_of(band, part.y.axis);
  const int chunk = kChunkVectors * lanes;
  const int64_t channels = channels_read(src, patch.channels);
  Runs runs = runs_of(src, pixels.count, channels, part.x.axis.taps, chunk);
  if (pixels.count > 0) runs.length -= channels - patch.channels;  // no gap after the last pixel

  // A run's last chunk may take in what follows the run, as long as that is part of the view.
  const int64_t view_end = (part.images - 1) * src.n + (part.channels - 1) * src.c +
                           (part.y.axis.in_size() - 1) * src.y +
                           (part.x.axis.in_size() - 1) * src.x + 1;
  const int64_t last_row = std::max(band.end() - 1, 0) * src.y;
  int64_t start = patch.image * src.n + patch.channel * src.c + pixels.first * src.x;
  finite_ = true;
  for (int64_t i = 0; i < runs.count; ++i, start += runs.stride) {
    const int64_t loadable = runs.step == 1 ? view_end - start - last_row : 0;
    sum_rows({element(src, source_, start), runs.length, runs.step, src.y, ahead_}, loadable, rows,
             in_ + i * runs.pitch * lanes);
  }

  const Order order = runs.order;
  for (int64_t c = 0; c < (order.channel == 1 ? 1 : patch.channels); ++c) {
    std::fill_n(in_ + (pixels.count * order.pixel + c * order.channel) * lanes,
                part.x.axis.taps * order.pixel * lanes, 0);
  }
  return order;
}

// The horizontal pass and the store.
template <class Real>
void Filterer<Real>::finish(const Patch& patch, int64_t begin, int64_t pixels, Order in_order) {
  const Part& part = *part_;
  const View& dst = part.dst;
  const int lanes = kernels_.lanes;
  constexpr View kPlanes{nullptr, 0, 0, 0, 1};
  const Runs runs = runs_of(lookup_ ? kPlanes : dst, pixels, patch.channels, kPixelsAtOnce, lanes);
  const Order order = runs.order;
  const int64_t last = (pixels - 1) * order.pixel + (patch.channels - 1) * order.channel;
  const std::span<Real> sums(out_, (last + 1) * lanes);
  // A window of one tap has no padding, and an empty one reads zeros.
  const bool skips_zeros = !finite_ && part.x.axis.taps > 1;
  stretches_.sum(column_taps(begin, skips_zeros), sums, [&](const Taps<Real>& taps) {
    kernels_.horizontal(in_, in_order, taps, pixels, patch.channels, out_, order);
  });

  const int64_t start =
      patch.image * dst.n + patch.channel * dst.c + place_of(patch.row) * dst.y + begin * dst.x;
  if (lookup_) {
    uint8_t* bytes = bytes_.reserve(lanes * pixels);
    for (int64_t c = 0; c < patch.channels; ++c) {
      kernels_.write(out_ + c * order.channel * lanes, {bytes, pixels, 1, pixels}, lanes, nullptr);
      for (int64_t y = 0; y < patch.rows; ++y) {
        lookup_->write(bytes + y * pixels, pixels, patch.channel + c,
                       element(dst, store_.to, start + c * dst.c + y * dst.y), dst.x);
      }
    }
    return;
  }
  if (kernels_.write == nullptr) {
    for (int64_t c = 0; c < patch.channels; ++c) {
      for (int64_t x = 0; x < pixels; ++x) {
        const Real* column = out_ + (x * order.pixel + c * order.channel) * lanes;
        for (int64_t y = 0; y < patch.rows; ++y) {
          store_(column[y], patch.channel + c, dst.data, start + c * dst.c + y * dst.y + x * dst.x);
        }
      }
    }
    return;
  }
  for (int64_t c = 0; kernels_.normalise != nullptr && c < patch.channels; ++c) {
    kernels_.normalise(out_ + c * order.channel * lanes, pixels, order.pixel, store_,
                       patch.channel + c);
  }
  for (int64_t i = 0; i < runs.count; ++i) {
    void* target = element(dst, store_.to, start + i * runs.stride);
    kernels_.write(out_ + i * runs.pitch * lanes, {target, runs.length, runs.step, dst.y},
                   patch.rows, sparse_ ? &sparse_->places[patch.row] : nullptr);
  }
}

template <class Real>
bool Filterer<Real>::is_deep(const Patch& patch) const {
  const Part& part = *part_;
  return patch.channels >= kLeastDeepChannels && part.src.c == 1 && part.dst.c == 1 &&
         kernels_.deep_vertical != nullptr &&
         std::max(part.y.axis.taps, part.x.axis.taps) <= kTapsPerSum;
}

template <class Real>
void Filterer<Real>::run_deep(const Patch& patch, const Strip& strip) {
  const Part& part = *part_;
  const View &src = part.src, &dst = part.dst;
  const int64_t channels = patch.channels;
  probe::note("filter_deep");
  const Runs runs = runs_of(src, strip.reads.count, channels, 0, 1);
  const int64_t from = patch.image * src.n + patch.channel + strip.reads.first * src.x;
  const int64_t to = patch.image * dst.n + patch.channel + strip.begin * dst.x;
  for (int64_t y = patch.row; y < patch.row + patch.rows; ++y) {
    for (int64_t i = 0; i < runs.count; ++i) {
      deep_vertical_({element(src, source_, from + i * runs.stride), runs.length, 1, src.y},
                     row_taps(y), 1, -0.0, {in_ + i * runs.pitch, runs.length, 1, 0});
    }
    // The sums start from the same zeros as in the other kernels, and so end on the same bits.
    kernels_.deep_horizontal(
        {in_, channels, 1, channels}, column_taps(strip.begin, columns_->has_zeros), strip.pixels,
        part.x.axis.taps == 1 ? -0.0 : 0.0,
        {element(dst, store_.to, to + place_of(y) * dst.y), channels, 1, dst.x});
  }
}

template class Filterer<float>;
template class Filterer<double>;

}  // namespace tvr::cpu
