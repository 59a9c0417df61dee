#include "augment/plan.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace tvr::augment {
namespace {

constexpr Measure kNoMeasure{0, 0, -1};

template <class T>
int32_t next_in(const std::vector<T>& list) {
  require(list.size() < INT32_MAX / 2, "operations: too many for one call");
  return static_cast<int32_t>(list.size());
}

void add_indices(std::vector<int16_t>& indices, double scale, double shift, int32_t extent) {
  double position = shift + scale * 0.5;
  for (int32_t i = 0; i < extent; ++i, position += scale) {
    indices.push_back(position >= 0 && position < extent ? static_cast<int16_t>(position) : -1);
  }
}

int32_t to_fixed(double value) { return static_cast<int32_t>(std::floor(value * 65536 + 0.5)); }

bool keeps_centres(double along, double across, double shift) {
  return along == 1 && across == 0 && shift == std::floor(shift);
}

Warp warp_for(const tvr_affine& affine, const Batch& batch, std::vector<int16_t>& indices) {
  const auto [a, b, c, d, e, f] = affine.matrix;
  Warp warp{};
  warp.fill = affine.fill[0] | affine.fill[1] << 8 | affine.fill[2] << 16;
  if (affine.interpolation != TVR_NEAREST) {
    const int8_t taps = affine.interpolation == TVR_LINEAR ? 2 : 4;
    warp.method = Warp::kFiltered;
    warp.y_taps = keeps_centres(e, d, f) ? 1 : taps;
    warp.x_taps = keeps_centres(a, b, c) ? 1 : taps;
    std::ranges::copy(affine.matrix, warp.matrix);
  } else if (b == 0 && d == 0) {
    warp.method = Warp::kIndexed;
    warp.indices = next_in(indices);
    add_indices(indices, a, c, batch.width);
    add_indices(indices, e, f, batch.height);
  } else {
    const double centred[] = {a, b, c + a * 0.5 + b * 0.5, d, e, f + d * 0.5 + e * 0.5};
    warp.method = Warp::kFixedPoint;
    std::ranges::transform(centred, warp.fixed, to_fixed);
  }
  return warp;
}

// Adds one image's sweeps to a plan.
class Cutter {
 public:
  Cutter(Plan& plan, const Batch& batch, int32_t image)
      : plan_(plan), batch_(batch), first_buffer_(plan.buffers) {
    sweep_.image = image;
    sweep_.measure = kNoMeasure;
    sweep_.steps.first = next_in(plan.steps);
  }

  void add(const tvr_operation& operation) {
    // Beyond this, any level that differs from its base is saturated.
    const float amount = clamp(operation.amount, -256.0f, 256.0f);
    switch (operation.kind) {
      case TVR_BRIGHTNESS: return add_step({Step::kBrightness, amount, 0});
      case TVR_SATURATION: return add_step({Step::kSaturation, amount, 0});
      case TVR_HUE: return add_step({Step::kHue, amount, 0});
      case TVR_TABLE:
        add_step({Step::kTable, 0, next_in(plan_.tables)});
        std::ranges::copy(operation.with.table, plan_.tables.emplace_back().entries);
        return;
      case TVR_SHARPNESS:
        cut(Sweep::kSharpen);
        sweep_.sharpness = amount;
        return;
      case TVR_AFFINE:
        cut(Sweep::kWarp);
        sweep_.warp = warp_for(operation.with.affine, batch_, plan_.indices);
        return;
      default:
        sweep_.measure = {operation.kind, amount, plan_.censuses};
        cut(Sweep::kBuffer);
        return add_step({Step::kMeasuredTable, 0, plan_.censuses++});
    }
  }

  void finish(Range erasures) {
    sweep_.to = -1;
    sweep_.erasures = erasures;
    plan_.sweeps.push_back(sweep_);
  }

 private:
  void add_step(Step step) {
    plan_.steps.push_back(step);
    ++sweep_.steps.count;
  }

  // Ends this sweep in a buffer, which the next will `read`.
  void cut(Sweep::Read read) {
    const bool reads_neighbours = sweep_.read == Sweep::kWarp || sweep_.read == Sweep::kSharpen;
    const int32_t last = sweep_.read == Sweep::kInput ? 0 : sweep_.from - first_buffer_;
    sweep_.to = first_buffer_ + (last ^ reads_neighbours);
    plan_.buffers = std::max(plan_.buffers, sweep_.to + 1);
    plan_.sweeps.push_back(sweep_);
    ++sweep_.round;
    sweep_.read = read;
    sweep_.from = sweep_.to;
    sweep_.steps = {next_in(plan_.steps), 0};
    sweep_.measure = kNoMeasure;
  }

  Plan& plan_;
  const Batch& batch_;
  const int32_t first_buffer_;
  Sweep sweep_{};
};

}  // namespace

Plan::Plan(const Batch& batch) {
  const tvr_operation* operation = batch.operations.data();
  int32_t erased = 0;
  for (int32_t image = 0; image < batch.images; ++image) {
    Cutter cutter(*this, batch, image);
    for (int32_t i = 0; i < batch.counts[image]; ++i) cutter.add(*operation++);
    const int32_t first = erased;
    while (erased < std::ssize(batch.erasures) && batch.erasures[erased].image == image) ++erased;
    cutter.finish({first, erased - first});
  }
}

}  // namespace tvr::augment
