#include "cpu/plain/plain.h"

#include <algorithm>
#include <vector>

#include "core/fixed_point.h"
#include "core/probe.h"
#include "core/weights.h"
#include "cpu/totals.h"

namespace tvr::cpu {
namespace {

constexpr int32_t kTapsAtOnce = 256;
constexpr int64_t kLinesAtOnce = 1024;
// The image between the passes is made in slices of this many values, or of one line.
constexpr int64_t kMostMiddleValues = 1 << 17;

// Pillow's and torchvision's arithmetic along one axis.
struct Integer {
  using Sum = int32_t;
  using Value = uint8_t;
  static constexpr Sum kZero = 0;

  auto weights(int32_t o) const {
    return [fixed = FixedWeights(axis, o, bits)](int32_t j) { return fixed.at(j); };
  }
  Value finish(int32_t, Sum sum) const { return round_to_byte(sum, bits); }

  const Axis& axis;
  int bits;
};

// Ours, in which only the store step rounds.
struct Float64 {
  using Sum = double;
  using Value = double;
  static constexpr Sum kZero = -0.0;  // a value that is only picked keeps the sign of its zero

  auto weights(int32_t o) {
    return [this, o](int32_t j) {
      const double weight = axis.raw_weight(o, j) * totals.reciprocal(axis.normaliser(o, j));
      return is_mean(axis) ? 1 : WeightRounder<double>(axis)(weight);
    };
  }
  Value finish(int32_t o, Sum sum) const { return sum / mean_divisor(axis, o); }

  const Axis& axis;
  Totals totals{axis};
};

// Input j of line (i, c) is at data[(j - first) * along + i * across + c * channel].
template <class T>
struct Lines {
  const T* data;
  int64_t first, along, across, channel;
  int64_t count, channels;
};

// Calls write(o, i, c, value) for each of `outputs` in each line.
template <class Arithmetic, class T, class Write>
void pass(Arithmetic& arithmetic, Window outputs, const Lines<T>& in, Write write) {
  using Sum = typename Arithmetic::Sum;
  const int64_t lines = in.count * in.channels;
  for (int64_t first_line = 0; first_line < lines; first_line += kLinesAtOnce) {
    const int64_t count = std::min(kLinesAtOnce, lines - first_line);
    int64_t starts[kLinesAtOnce];
    for (int64_t n = 0, line = first_line; n < count; ++n, ++line) {
      starts[n] = line / in.channels * in.across + line % in.channels * in.channel;
    }
    for (int32_t o = outputs.first; o < outputs.end(); ++o) {
      const Window window = arithmetic.axis.window(o);
      const auto weight = arithmetic.weights(o);
      Sum sums[kLinesAtOnce];
      std::fill_n(sums, count, window.count > 0 ? Arithmetic::kZero : 0);
      for (int64_t j = window.first; j < window.end(); j += kTapsAtOnce) {
        const int64_t taps = std::min<int64_t>(kTapsAtOnce, window.end() - j);
        Sum weights[kTapsAtOnce];
        for (int64_t k = 0; k < taps; ++k) weights[k] = weight(j + k);
        for (int64_t n = 0; n < count; ++n) {
          const T* input = in.data + starts[n] + (j - in.first) * in.along;
          Sum sum = Arithmetic::kZero;
          for (int64_t k = 0; k < taps; ++k) {
            if (weights[k] != 0) sum += weights[k] * widen<Sum>(input[k * in.along]);
          }
          sums[n] += sum;
        }
      }
      for (int64_t n = 0, line = first_line; n < count; ++n, ++line) {
        write(o, line / in.channels, line % in.channels, arithmetic.finish(o, sums[n]));
      }
    }
  }
}

// One axis of a tile.
template <class Arithmetic>
struct Side {
  Arithmetic arithmetic;
  Window outputs;
  int64_t origin;  // the output at which the part's `dst` starts
  int64_t src_step, dst_step;
};

template <class T, class Arithmetic>
void run_passes(const Part& part, const Tile& tile, const Store& store, Side<Arithmetic>& first,
                Side<Arithmetic>& second) {
  using Value = typename Arithmetic::Value;
  const View &src = part.src, &dst = part.dst;
  const int64_t channels = tile.channel_end - tile.channel_begin;
  const Window reads = hull(second.outputs.count, [&](int32_t i) {
    return second.arithmetic.axis.window(second.outputs.first + i);
  });
  const T* corner = static_cast<const T*>(src.data) + tile.image * src.n +
                    tile.channel_begin * src.c + reads.first * second.src_step;
  const Lines<T> source{corner, 0, first.src_step, second.src_step, src.c, reads.count, channels};

  const int64_t line = std::max<int64_t>(reads.count * channels, 1);
  const int64_t slice = std::clamp<int64_t>(kMostMiddleValues / line, 1, first.outputs.count);
  std::vector<Value> middle(slice * line);
  for (int64_t begin = first.outputs.first; begin < first.outputs.end(); begin += slice) {
    const int64_t count = std::min(slice, first.outputs.end() - begin);
    pass(first.arithmetic, {static_cast<int32_t>(begin), static_cast<int32_t>(count)}, source,
         [&](int64_t o, int64_t i, int64_t c, Value value) {
           middle[(o - begin) * line + i * channels + c] = value;
         });
    pass(second.arithmetic, second.outputs,
         Lines<Value>{middle.data(), reads.first, channels, line, 1, count, channels},
         [&](int64_t o, int64_t i, int64_t c, Value value) {
           c += tile.channel_begin;
           store(value, c, dst.data,
                 tile.image * dst.n + c * dst.c + (begin + i - first.origin) * first.dst_step +
                     (o - second.origin) * second.dst_step);
         });
  }
}

// The integer arithmetics have an order. Ours starts along the axis that shrinks more.
bool vertical_first(const Part& part) {
  if (part.fixed_point) return part.first_pass == Pass::kVertical;
  return part.y.axis.stride() >= part.x.axis.stride();
}

template <class T, class Arithmetic>
void run_tile(const Part& part, const Tile& tile, const Store& store, Arithmetic y, Arithmetic x) {
  const Window rows{static_cast<int32_t>(part.y.begin + tile.row_begin),
                    static_cast<int32_t>(tile.row_end - tile.row_begin)};
  Side<Arithmetic> down{y, rows, part.y.begin, part.src.y, part.dst.y};
  Side<Arithmetic> across{x, {part.x.begin, part.x.count}, part.x.begin, part.src.x, part.dst.x};
  const bool down_first = vertical_first(part);
  run_passes<T>(part, tile, store, down_first ? down : across, down_first ? across : down);
}

}  // namespace

// Each tile works out the horizontal weights again.
int64_t Plain::band_rows(const Isa&, const Part& part) { return vertical_first(part) ? 1 : 16; }

void Plain::prepare(const Part& part) {
  part_ = &part;
  probe::note("plain");
  if (!part.fixed_point) return;
  y_bits_ = fraction_bits(part.y.axis);
  x_bits_ = fraction_bits(part.x.axis);
}

void Plain::run(const Tile& tile) const {
  const Axis &y = part_->y.axis, &x = part_->x.axis;
  if (part_->fixed_point) {
    return run_tile<uint8_t>(*part_, tile, store_, Integer{y, y_bits_}, Integer{x, x_bits_});
  }
  visit(part_->blended ? TVR_FLOAT64 : store_.from,
        [&]<class T>(T) { run_tile<T>(*part_, tile, store_, Float64{y}, Float64{x}); });
}

}  // namespace tvr::cpu
