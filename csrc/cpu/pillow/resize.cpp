// Runs the two passes in step, so that only a few rows of the intermediate image exist at a time.
#include "cpu/pillow/resize.h"

#include <algorithm>

#include "core/probe.h"
#include "cpu/isa/isa.h"
#include "cpu/pillow/kernels.h"

namespace tvr::cpu::pillow {
namespace {

Kernels choose_kernels([[maybe_unused]] int narrowest, int pixel_bytes) {
#ifdef __x86_64__
  if (narrowest * pixel_bytes >= kRunBytes && use_avx2()) return avx2_kernels(pixel_bytes);
#endif
  return portable_kernels(pixel_bytes);
}

// Fills `rows` from row `first` on. Past the image's end the last row repeats, to no effect: it
// meets zero weights, or is resized twice to the same place.
void point_at(Image image, int first, std::span<uint8_t*> rows) {
  for (uint8_t*& row : rows) row = image.rows[std::min(first++, image.height() - 1)];
}

class VerticalPass {
 public:
  VerticalPass(Kernels kernels, int pixel_bytes, Weights weights)
      : kernels_(kernels),
        pixel_bytes_(pixel_bytes),
        weights_(std::move(weights)),
        rows_(weights_.taps()) {}

  int taps() const { return weights_.taps(); }

  // Row y needs no source row from this one on.
  int end(int y) const { return weights_.first(y) + taps(); }

  void make_row(Image in, Image out, int y) {
    point_at(in, weights_.first(y), rows_);
    kernels_.vertical(rows_.data(), weights_.window(y), out.rows[y], out.width * pixel_bytes_);
  }

 private:
  Kernels kernels_;
  int pixel_bytes_;
  Weights weights_;
  std::vector<uint8_t*> rows_;
};

class HorizontalPass {
 public:
  HorizontalPass(Kernels kernels, int pixel_bytes, int in_width, Weights weights)
      : kernels_(kernels),
        strip_(kRunBytes / pixel_bytes),
        weights_(std::move(weights)),
        columns_(in_width + weights_.taps()) {}

  int strip() const { return strip_; }

  // Makes `strip()` rows from row y on.
  void make_strip(Image in, Image out, int y) {
    uint8_t *sources[kRunBytes], *targets[kRunBytes];
    point_at(in, y, std::span(sources, strip_));
    point_at(out, y, std::span(targets, strip_));
    kernels_.horizontal(sources, in.width, weights_, targets, columns_.data());
  }

 private:
  Kernels kernels_;
  int strip_;
  Weights weights_;
  std::vector<Column> columns_;
};

// An image of which only the `kept` rows written last are there: row y + kept replaces row y.
class Ring {
 public:
  Ring(int height, int width, int pixel_bytes, int kept) : width_(width), rows_(height) {
    const size_t runs = (width * pixel_bytes + kRunBytes - 1) / kRunBytes;
    memory_.resize(std::min(kept, height) * runs);
    for (int y = 0; y < height; ++y) rows_[y] = memory_[y % kept * runs].bytes;
  }

  operator Image() const { return {rows_, width_}; }

 private:
  int width_;
  std::vector<uint8_t*> rows_;
  std::vector<Column> memory_;
};

}  // namespace

void resize(Image in, Image out, int pixel_bytes, Filter filter, bool vertical_first) {
  const Kernels kernels = choose_kernels(std::min(in.width, out.width), pixel_bytes);
  probe::note(kernels.name);
  VerticalPass vertical(kernels, pixel_bytes, {in.height(), out.height(), filter});
  if (in.width == out.width) {
    for (int y = 0; y < out.height(); ++y) vertical.make_row(in, out, y);
    return;
  }

  HorizontalPass horizontal(kernels, pixel_bytes, in.width, {in.width, out.width, filter});
  const int strip = horizontal.strip();
  if (in.height() == out.height()) {
    for (int y = 0; y < out.height(); y += strip) horizontal.make_strip(in, out, y);
  } else if (vertical_first) {
    const Ring middle(out.height(), in.width, pixel_bytes, strip);
    for (int y = 0, ready = 0; y < out.height(); y += strip) {
      const int needed = std::min(y + strip, out.height());
      for (; ready < needed; ++ready) vertical.make_row(in, middle, ready);
      horizontal.make_strip(middle, out, y);
    }
  } else {
    const Ring middle(in.height(), out.width, pixel_bytes, vertical.taps() + strip);
    for (int y = 0, ready = 0; y < out.height(); ++y) {
      const int needed = std::min(vertical.end(y), in.height());
      for (; ready < needed; ready += strip) horizontal.make_strip(in, middle, ready);
      vertical.make_row(middle, out, y);
    }
  }
}

}  // namespace tvr::cpu::pillow
