// Runs each image's sweeps. Threads share the images.
#include <algorithm>

#include "core/probe.h"
#include "cpu/backend.h"
#include "cpu/lookup/lookup.h"

namespace tvr::cpu {
namespace {

using namespace tvr::augment;

constexpr double kCostOfAPixel = 12;  // in one sweep, as cpu/threads.h counts

View of_image(View view, int32_t image, tvr_dtype dtype) {
  view.advance(image * view.n, dtype);
  return view;
}

void fill_margins(const Buffer& buffer) {
  for (int32_t y = 0; y < buffer.height; ++y) {
    Pixel* const row = buffer.pixels + y * buffer.pitch;
    std::fill_n(row - kRowMargin, kRowMargin, row[0]);
    std::fill_n(row + buffer.width, kRowMargin, row[buffer.width - 1]);
  }
}

// One thread's.
class Augmenter {
 public:
  Augmenter(const Batch& batch, const Plan& plan, const Isa& isa)
      : batch_(batch),
        plan_(plan),
        isa_(isa),
        pitch_(round_up(batch.width + 2 * kRowMargin, kMostPixelLanes)) {}

  void run(const Sweep& sweep) {
    gather_steps(sweep);
    const bool is_last = sweep.to < 0, measures = sweep.measure.census >= 0;
    const AugmentPass pass{sweep,
                           of_image(batch_.in, sweep.image, TVR_UINT8),
                           plan_.indices.data(),
                           {},
                           sweep.read == Sweep::kInput ? Buffer{} : buffer(sweep.from),
                           is_last ? one_row() : buffer(sweep.to),
                           measures ? &(census_ = {}) : nullptr,
                           is_last ? planes_.reserve(3 * batch_.width) : nullptr};
    if (sweep.read == Sweep::kWarp) fill_margins(pass.from);
    is_last ? finish(pass) : keep(pass);
  }

 private:
  Buffer buffer(int32_t number) {
    Scratch<Pixel>& memory = buffers_[number % 2];
    Pixel* const pixels = memory.reserve(size_t{1} * batch_.height * pitch_ + 2 * kMostPixelLanes);
    return {pixels + kMostPixelLanes, batch_.height, batch_.width, pitch_};
  }

  Buffer one_row() { return {row_.reserve(pitch_), batch_.height, batch_.width, 0}; }

  bool ends_in_table() const { return !steps_.empty() && steps_.back().kind == Step::kTable; }

  // Neighbouring tables become one.
  void gather_steps(const Sweep& sweep) {
    steps_.clear();
    for (const Step& step : std::span(plan_.steps).subspan(sweep.steps.first, sweep.steps.count)) {
      if (step.kind != Step::kTable && step.kind != Step::kMeasuredTable) {
        steps_.push_back({step.kind, step.amount, {}});
        continue;
      }
      const bool merges = ends_in_table();
      if (!merges) steps_.push_back({Step::kTable, 0, {}});
      for (int c = 0; c < 3; ++c) {
        const auto& next = step.kind == Step::kTable ? plan_.tables[step.table] : measured_[c];
        uint8_t* const entries = steps_.back().tables[c].entries;
        for (int i = 0; i < 256; ++i) entries[i] = next.entries[merges ? entries[i] : i];
      }
    }
  }

  void keep(AugmentPass pass) {
    pass.steps = steps_;
    for (int32_t y = 0; y < batch_.height; ++y) isa_.augment.row(pass, y);
    for (int c = 0; c < 3 && pass.census != nullptr; ++c) {
      tabulate(pass.sweep.measure, census_, batch_.height * batch_.width, c, measured_[c]);
    }
  }

  // The batch's store step. If the steps end in a table, it takes that over.
  Store take_store() {
    Store store = batch_.store;
    if (!ends_in_table()) return store;
    for (int32_t i = 0; i < batch_.out_channels * 256; ++i) {
      batch_.store(steps_.back().tables[i / 256].entries[i % 256], i / 256, entries_, i);
    }
    steps_.pop_back();
    store.lookup = entries_;
    store.lookup_pitch = 256;
    return store;
  }

  void finish(AugmentPass pass) {
    const tvr_dtype dtype = batch_.store.to;
    const View out = of_image(batch_.out, pass.sweep.image, dtype);
    Lookup lookup(isa_, take_store());
    pass.steps = steps_;
    for (int32_t y = 0; y < batch_.height; ++y) {
      isa_.augment.row(pass, y);
      for (int32_t c = 0; c < batch_.out_channels; ++c) {
        View row = out;
        row.advance(c * out.c + y * out.y, dtype);
        lookup.write(pass.planes + c * batch_.width, batch_.width, c, row.data, out.x);
      }
    }
    const auto [first, count] = pass.sweep.erasures;
    for (const tvr_erasure& erasure : batch_.erasures.subspan(first, count)) {
      visit_bits(dtype, [&]<class T>(T) { erase<T>(erasure, out); });
    }
  }

  template <class T>
  void erase(const tvr_erasure& box, const View& out) const {
    const T* values = static_cast<const T*>(box.values);
    for (int32_t c = 0; c < batch_.out_channels; ++c) {
      for (int32_t y = box.top; y < box.top + box.height; ++y) {
        T* const row = static_cast<T*>(out.data) + c * out.c + y * out.y + box.left * out.x;
        for (int32_t x = 0; x < box.width; ++x)
          row[x * out.x] = box.per_pixel ? *values++ : values[c];
      }
    }
  }

  const Batch& batch_;
  const Plan& plan_;
  const Isa& isa_;
  const int32_t pitch_;
  Scratch<Pixel> buffers_[2], row_;
  Scratch<uint8_t> planes_;
  std::vector<PixelStep> steps_;
  Census census_;
  augment::Table measured_[3];
  uint64_t entries_[3 * 256];  // of any dtype
};

}  // namespace

void augment(const Batch& batch, const tvr_threads& threads) {
  const Plan plan(batch);
  const Isa& isa = current_isa();
  probe::note(isa.augment.name);
  const double cost = kCostOfAPixel * plan.sweeps.size() * batch.height * batch.width;
  share(threads, batch.images, cost, [&](Queue& images) {
    Augmenter augmenter(batch, plan, isa);
    while (const auto image = images.take()) {
      auto sweep = std::ranges::lower_bound(plan.sweeps, *image, {}, &Sweep::image);
      for (; sweep != plan.sweeps.end() && sweep->image == *image; ++sweep) augmenter.run(*sweep);
    }
  });
}

}  // namespace tvr::cpu
