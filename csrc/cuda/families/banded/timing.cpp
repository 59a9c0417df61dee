// How long a task should take, and so how blocks share it. The times are nanoseconds on an H100.
// Only their ratios matter, and only to the speed.
#include <algorithm>
#include <cmath>

#include "cuda/families/banded/plan.h"

namespace tvr::cuda::banded {
namespace {

constexpr double kTick = 128;

// With all else that comes before a piece's first group.
double tables_time(const BandedTask& task) {
  constexpr double kStart = 5200, kWeight = 300, kWeightWithSines = 1800;
  const auto of_axis = [](const Axis& axis, int32_t outputs) {
    return (needs_sines(axis) ? kWeightWithSines : kWeight) * outputs * axis.taps;
  };
  const double all =
      of_axis(task.job.x, task.strip_columns()) + of_axis(task.job.y, task.section_rows);
  return kStart + all / (task.block.filters * kWarp);
}

// For the filtering warps. Each of a multiprocessor's four schedulers has up to four of them.
double filtering_time(const BandedTask& task, double groups, double bands) {
  constexpr double kGroup = 410, kBand = 200, kAddingParts = 250, kThroughMiddle = 750;
  constexpr double kStep = 33, kProduct = 62, kKeptSums = 50;  // these and the next for each plane
  constexpr double kStored = 85, kPixels = 125, kDrained = 340;
  constexpr double kOfOneWarp = 0.55, kOfAnother = 0.15, kCrowding = 1.13;

  const double horizontal = task.planes * (kStep * task.steps + kProduct * ceil_div(task.steps, 2));
  const double storing =
      task.stores_pairs() ? kStored : (task.storing == Storing::kPixels ? kPixels : kDrained);
  double group = kGroup, band = kBand + task.planes * storing;
  if (task.vertical_first()) {
    band += kThroughMiddle + 0.75 * horizontal;  // for half as many rows, with weights to read
  } else {
    group += horizontal + (task.parts > 1 ? kAddingParts : 0);
  }
  if (!task.keeps_groups)
    group += kKeptSums * (task.vertical_first() ? kStretchPlanes : task.planes);

  const int32_t residents = task.block.residents;
  const int32_t warps =
      std::max<int32_t>(task.tiles.value * task.parts, task.stretches) * residents;
  return (groups * group + bands * band) * (kOfOneWarp + kOfAnother * (ceil_div(warps, 4) - 1)) *
         (residents > 1 ? kCrowding : 1);
}

// For a multiprocessor's copies and stores, if `columns` of each line come from memory and the rest
// from the cache. A short line takes longer to ask for than to arrive.
double moving_time(const BandedTask& task, double groups, double bands, double columns) {
  constexpr double kLine = 20, kByte = 0.035;
  const double rows = groups * kGroupRows;
  const double written =
      bands * kBandRows * task.strip_columns() * task.element_bytes * (task.job.repeats + 1);
  return task.block.residents * std::max(kLine * rows * (task.plane_bytes != 0 ? task.planes : 1),
                                         kByte * task.channels * (rows * columns + written));
}

// For `rows` of a strip in one slice. Filtering and moving hide each other, given a third slot.
double slice_time(const BandedTask& task, Sharing sharing, int32_t rows) {
  constexpr double kExposed = 0.09;
  const Axis& x = task.job.x;
  const double groups = 1.0 * task.job.y.span(rows) / kGroupRows + 0.5,
               bands = ceil_div(rows, kBandRows);
  // With a section for each, there may be fewer blocks than memory could serve.
  const double busy =
      1.0 * task.strips.value * task.sections * task.slices / task.block.most_blocks;
  const double columns = sharing == Sharing::kBySections
                             ? busy * x.span(x.outputs) / task.strips.value
                             : x.span(task.strip_columns());
  const double filtering = filtering_time(task, groups, bands);
  const double moving = moving_time(task, groups, bands, columns);
  const bool two_slots = task.tables.begin - task.block.ring_at < 3 * task.slot_bytes();
  return std::max(filtering, moving) + (two_slots ? kExposed * std::min(filtering, moving) : 0);
}

// From those of a panel before the last section, and of one in it. False if they are too many.
bool count_ticks(double others, double last, BandedTask& task) {
  const int32_t strips = task.strips.value;
  const double ticks = strips * ((task.sections - 1) * others + last);
  const double bands = 1.0 * task.slices * ceil_div(task.section_rows, kBandRows);
  if (std::max({ticks, others, bands}) > INT32_MAX) return false;
  task.panel_ticks[0] = Divisor::of(static_cast<int64_t>(others));
  task.panel_ticks[1] = Divisor::of(static_cast<int64_t>(last));
  task.ticks = static_cast<int32_t>(ticks);
  task.last_section_tick = task.ticks - strips * task.panel_ticks[1].value;
  return true;
}

// Takes as few blocks as keep the longest share as short as it can be, and returns its ticks.
int32_t take_whole_ticks(BandedTask& task) {
  const int32_t each = ceil_div(task.ticks, task.block.most_blocks);
  task.block.most_blocks = ceil_div(task.ticks, each);
  return each;
}

}  // namespace

std::optional<double> share_among_blocks(Sharing sharing, BandedTask& task) {
  const int32_t last_rows = task.job.y.outputs - (task.sections - 1) * task.section_rows;
  const double tables = tables_time(task), section = slice_time(task, sharing, task.section_rows);
  const double slices = task.slices;
  task.tables_ticks = 0;
  if (sharing == Sharing::kBySections) {
    if (!count_ticks(slices, slices, task)) return std::nullopt;
    take_whole_ticks(task);
    return tables + section;
  }

  // Where a band takes longer than the tables, it matters most that no block gets one more.
  const int32_t bands = ceil_div(task.section_rows, kBandRows);
  if (sharing == Sharing::kByTime && task.slices > 1 && section / bands > tables) {
    if (!count_ticks(slices * bands, slices * ceil_div(last_rows, kBandRows), task))
      return std::nullopt;
    const int32_t pieces = task.strips.value > 1 || task.sections > 1 ? 2 : 1;
    return pieces * tables + take_whole_ticks(task) * section / bands +
           slice_time(task, sharing, 1);
  }

  task.tables_ticks = static_cast<int32_t>(tables / kTick);
  const auto ticks_of = [&](double time) {
    return task.tables_ticks + std::ceil(slices * time / kTick);
  };
  const double last =
      last_rows == task.section_rows ? section : slice_time(task, sharing, last_rows);
  if (!count_ticks(ticks_of(section), ticks_of(last), task)) return std::nullopt;
  if (sharing == Sharing::kInBatch) return task.ticks * kTick;
  return tables + task.ticks * kTick / task.block.most_blocks + slice_time(task, sharing, 1);
}

}  // namespace tvr::cuda::banded
