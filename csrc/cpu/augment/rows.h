// One row of a sweep, on the compiler's own vectors. The row stays in the first-level cache while
// each step goes over it.
//
// A Set has kBytes, the size of its vectors. It may have its own widen, floor and look_up, where
// the compiler's are slow.
#pragma once

#include "augment/warp.h"
#include "cpu/augment/kernel.h"

namespace tvr::cpu {

template <class T, int kLanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * kLanes)));
};

template <class Set, int kLanes>
struct PixelLanes {
  static constexpr int kCount = kLanes;
  using Int = typename VectorOf<int32_t, kLanes>::Type;
  using Float = typename VectorOf<float, kLanes>::Type;
  using Double = typename VectorOf<double, kLanes>::Type;

  template <class To, class From>
  static To to(From value) {
    if constexpr (std::is_same_v<To, Double> && requires { Set::widen(value); }) {
      return Set::widen(value);
    } else {
      return __builtin_convertvector(value, To);
    }
  }

  template <class Real>
  static Real times(Real a, Real b) {
    return a * b;
  }

  static Double floor(Double value) {
    if constexpr (requires { Set::floor(value); }) return Set::floor(value);
    const Double truncated = to<Double>(to<Int>(value));
    return truncated > value ? truncated - 1 : truncated;
  }

  template <class T>
  static Int gather(const T* array, Int indices) {
    Int values{};
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) values[i] = array[indices[i]];
    return values;
  }

  // The rows' margins repeat their ends, so only the start of a run needs clamping.
  template <int kTaps>
  static void read_run(const augment::Buffer& source, Int x, Int y, Int (&run)[kTaps]) {
    using C = augment::Colours<PixelLanes>;
    const Int starts = y * source.pitch + C::clamped(x, -kTaps / 2, source.width - (kTaps + 1) / 2);
    for (int i = 0; i < kTaps; ++i) run[i] = gather(source.pixels + i, starts);
  }

  static Int look_up(const augment::Table& table, Int levels) {
    if constexpr (requires { Set::look_up(table, levels); }) {
      return Set::look_up(table, levels);
    } else {
      return gather(table.entries, levels);
    }
  }

  static Int load(const augment::Pixel* pixels) {
    Int values;
    std::memcpy(&values, pixels, sizeof values);
    return values;
  }

  // Sets the pixels from each x on to make(x). It runs on into the row's padding.
  template <class Make>
  static void fill(augment::Pixel* row, int32_t width, Make make) {
    for (int32_t x = 0; x < width; x += kLanes) {
      const Int values = make(x);
      std::memcpy(row + x, &values, sizeof values);
    }
  }

  template <class Change>
  static void change(augment::Pixel* row, int32_t width, Change change) {
    fill(row, width, [&](int32_t x) { return change(load(row + x)); });
  }
};

template <class Set>
class AugmentedRow {
 public:
  AugmentedRow(const AugmentPass& pass, int32_t y)
      : pass_(pass), y_(y), width_(pass.to.width), row_(pass.to.pixels + y * pass.to.pitch) {}

  void run() const {
    switch (pass_.sweep.read) {
      case augment::Sweep::kInput: read_input(); break;
      case augment::Sweep::kBuffer: std::memmove(row_, source(0), width_ * sizeof(Pixel)); break;
      case augment::Sweep::kWarp: warp(); break;
      case augment::Sweep::kSharpen: sharpen(); break;
    }
    for (const PixelStep& step : pass_.steps) take(step);
    if (pass_.census != nullptr) count(*pass_.census);
    if (pass_.planes != nullptr) split(pass_.planes);
  }

 private:
  using Pixel = augment::Pixel;
  using Wide = PixelLanes<Set, Set::kBytes / sizeof(float)>;
  using Narrow = PixelLanes<Set, Set::kBytes / sizeof(double)>;
  using Colours = augment::Colours<Wide>;
  using Int = typename Wide::Int;

  const Pixel* source(int dy) const { return pass_.from.pixels + (y_ + dy) * pass_.from.pitch; }

  void read_input() const {
    const View& in = pass_.in;
    const uint8_t* red = static_cast<const uint8_t*>(in.data) + y_ * in.y;
    const uint8_t *green = red + in.c, *blue = green + in.c;
    Pixel* __restrict const row = row_;
    const auto read = [&, width = width_](int64_t step) {
      for (int64_t x = 0; x < width; ++x) {
        row[x] = red[x * step] | green[x * step] << 8 | blue[x * step] << 16;
      }
    };
    in.x == 1 ? read(1) : read(in.x);
  }

  void warp() const {
    using Columns = typename Narrow::Int;
    const augment::Warper<Narrow> warper{pass_.sweep.warp, pass_.from, pass_.indices};
    Columns lanes{};
    for (int i = 0; i < Narrow::kCount; ++i) lanes[i] = i;
    const Columns last = Columns{} + (width_ - 1);
    const auto columns = [&](int32_t x) {
      return augment::Colours<Narrow>::least(lanes + x, last);
    };
    const int32_t y = y_;
    if (pass_.sweep.warp.method != augment::Warp::kFiltered) {
      return Narrow::fill(row_, width_, [&](int32_t x) { return warper.nearest(columns(x), y); });
    }
    // Each half is a long chain of dependent instructions. Apart, several of them overlap.
    constexpr int kStretch = 128;
    typename augment::Warper<Narrow>::Place places[kStretch / Narrow::kCount];
    for (int32_t first = 0; first < width_; first += kStretch) {
      const int32_t count = std::min(kStretch, width_ - first);
      for (int32_t x = 0; x < count; x += Narrow::kCount) {
        places[x / Narrow::kCount] = warper.locate(columns(first + x), y);
      }
      Narrow::fill(row_ + first, count,
                   [&](int32_t x) { return warper.filter(places[x / Narrow::kCount]); });
    }
  }

  // The border stays as it is.
  void sharpen() const {
    if (y_ == 0 || y_ == pass_.from.height - 1) {
      std::memcpy(row_, source(0), width_ * sizeof(Pixel));
      return;
    }
    const Pixel* const rows[] = {source(-1), source(0), source(1)};
    Wide::fill(row_, width_, [&, amount = pass_.sweep.sharpness](int32_t x) {
      const auto at = [&](int dy, int dx) { return Wide::load(rows[dy + 1] + x + dx); };
      return Colours::sharpen(at, amount);
    });
    row_[0] = rows[1][0];
    row_[width_ - 1] = rows[1][width_ - 1];
  }

  void take(const PixelStep& step) const {
    const float amount = step.amount;
    switch (step.kind) {
      case augment::Step::kBrightness:
        return Wide::change(row_, width_,
                            [=](Int p) { return Colours::enhance(Int{}, p, amount); });
      case augment::Step::kSaturation:
        return Wide::change(row_, width_,
                            [=](Int p) { return Colours::enhance(Colours::luma(p), p, amount); });
      case augment::Step::kHue:
        Narrow::change(row_, width_, [](auto p) { return augment::Colours<Narrow>::to_hsv(p); });
        return Wide::change(row_, width_, [=](Int p) { return Colours::from_hsv(p, amount); });
      default:
        return Wide::change(row_, width_,
                            [&](Int p) { return Colours::look_up(p, step.tables, 1); });
    }
  }

  void count(augment::Census& census) const {
    const Pixel* const row = row_;
    const int32_t width = width_;
    if (pass_.sweep.measure.kind != TVR_CONTRAST) {
      for (int32_t x = 0; x < width; ++x) {
        const Pixel pixel = row[x];
        for (int c = 0; c < 3; ++c) ++census.counts[c][pixel >> 8 * c & 255];
      }
      return;
    }
    std::memset(row_ + width, 0, -width % unsigned{Wide::kCount} * sizeof(Pixel));
    Int sums{};
    for (int32_t x = 0; x < width; x += Wide::kCount) sums += Colours::luma(Wide::load(row + x));
    for (int i = 0; i < Wide::kCount; ++i) census.luma += sums[i];
  }

  void split(uint8_t* __restrict planes) const {
    const Pixel* __restrict const row = row_;
    const int64_t width = width_;
    for (int c = 0; c < 3; ++c) {
      for (int64_t x = 0; x < width; ++x) planes[c * width + x] = row[x] >> 8 * c & 255;
    }
  }

  const AugmentPass& pass_;
  const int32_t y_, width_;
  Pixel* const row_;
};

}  // namespace tvr::cpu
