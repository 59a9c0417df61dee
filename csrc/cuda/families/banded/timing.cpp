// How long a task should take, and so how blocks share it. The times are nanoseconds on an H100.
// Only their ratios matter, and only to the speed.
#include <algorithm>
#include <cmath>

#include "cuda/families/banded/plan.h"

namespace tvr::cuda::banded {
namespace {

constexpr double kTick = 128;

double tables_time(const BandedTask& task) {
  constexpr double kStart = 4000, kTap = 40;
  return kStart + kTap * (task.job.x.taps + task.job.y.taps);
}

// For the filtering warps, which work side by side however many they are.
double filtering_time(const BandedTask& task, double groups, double bands) {
  constexpr double kGroup = 420, kBand = 240;
  constexpr double kPlaneStep = 52, kAddingParts = 400, kThroughMiddle = 520;
  constexpr double kStoredPlane = 120, kDrainedPlane = 260;
  const double horizontal = kPlaneStep * task.planes * task.steps +
                            (task.parts > 1 ? kAddingParts : 0) +
                            (task.vertical_first() ? kThroughMiddle : 0);
  const double storing =
      task.planes * (task.storing < Storing::kRuns ? kStoredPlane : kDrainedPlane);
  return groups * kGroup + bands * (kBand + storing) +
         (task.vertical_first() ? bands : groups) * horizontal;
}

// For a multiprocessor's copies and stores. A short line takes longer to ask for than to arrive.
double moving_time(const BandedTask& task, double groups, double bands) {
  constexpr double kLine = 27, kByte = 0.037;
  const int32_t columns = task.strip_columns();
  const double rows = groups * kGroupRows, read = rows * task.job.x.span(columns);
  const double written = bands * kBandRows * columns * task.element_bytes * (task.job.repeats + 1);
  return std::max(kLine * rows * (task.plane_bytes != 0 ? task.planes : 1),
                  kByte * task.channels * (read + written));
}

// For `bands` of a strip in one slice. Filtering and moving hide most of each other.
double slice_time(const BandedTask& task, int32_t bands) {
  constexpr double kExposed = 0.15, kCrowding = 1.1;
  const int32_t residents = task.block.residents;
  const double groups = 1.0 * task.job.y.span(bands * kBandRows) / kGroupRows + 0.5;
  const double filtering = filtering_time(task, groups, bands) * (residents > 1 ? kCrowding : 1);
  const double moving = moving_time(task, groups, bands) * residents;
  return std::max(filtering, moving) + kExposed * std::min(filtering, moving);
}

// If it makes them little slower, gives each block one section of one slice, and returns true. Each
// then writes its tables once. And neighbours read the same rows at the same time, so the cache
// serves the columns that they have in common, of which a steep reduction has many.
bool give_a_section_to_each_block(int32_t bands, BandedTask& task) {
  const int64_t columns = int64_t{task.strips.value} * task.slices;
  if (columns > task.block.most_blocks) return false;
  const int32_t each = ceil_div(bands, task.block.most_blocks / columns);
  const double even = std::ceil(1.0 * bands * columns / task.block.most_blocks);
  if (each > task.section_bands || each > even * (task.keeps_groups ? 1.05 : 1.2)) return false;
  task.section_bands = each;
  task.sections = ceil_div(bands, each);
  return true;
}

}  // namespace

std::optional<double> share_among_blocks(bool alone, BandedTask& task) {
  const int32_t bands = ceil_div(task.job.y.outputs, kBandRows), strips = task.strips.value;
  const bool by_sections = alone && give_a_section_to_each_block(bands, task);
  const double tables = tables_time(task);
  // Alone, all panels are alike, and it matters more that blocks get the same number of bands.
  task.tables_ticks = alone ? 0 : static_cast<int32_t>(tables / kTick);
  const auto ticks_of = [&](int32_t count) {
    return task.tables_ticks + std::ceil(task.slices * slice_time(task, count) / kTick);
  };
  const int32_t before_last = task.sections - 1;
  const double last =
      ticks_of(by_sections ? task.section_bands : bands - before_last * task.section_bands);
  const double others = before_last > 0 ? ticks_of(task.section_bands) : last;
  const double ticks = strips * (before_last * others + last);
  if (ticks > INT32_MAX || 1.0 * task.slices * task.section_bands > INT32_MAX) return std::nullopt;
  task.panel_ticks[0] = Divisor::of(static_cast<int64_t>(others));
  task.panel_ticks[1] = Divisor::of(static_cast<int64_t>(last));
  task.ticks = static_cast<int32_t>(ticks);
  task.last_section_tick = task.ticks - strips * task.panel_ticks[1].value;
  if (!alone) return ticks * kTick;

  // As few blocks as keep the longest share as short as it can be.
  const double units = 1.0 * strips * task.slices * (by_sections ? task.sections : bands);
  const double each = std::ceil(units / task.block.most_blocks);
  task.block.most_blocks = static_cast<int32_t>(std::ceil(units / each));
  const double more_tables = by_sections ? 0 : tables * strips * task.sections;
  return (ticks * kTick + more_tables) * each / units + tables;
}

}  // namespace tvr::cuda::banded
