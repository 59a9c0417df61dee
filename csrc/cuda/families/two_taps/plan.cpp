// The tiles of the kernel for OpenCV's arithmetic.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cuda/families/family.h"
#include "cuda/families/two_taps/task.h"

namespace tvr::cuda {
namespace {

constexpr int32_t kTileValues = kTwoTapsThreads * kTwoTapsValues;  // in a row
constexpr int32_t kMostLanes = kTwoTapsThreads, kLeastRows = 4;

// How many times a job's tiles fill the GPU. Tall tiles spread the cost of their columns' taps,
// but leave multiprocessors idle while the last ones finish.
constexpr int32_t kWaves = 4;

// Two stages for each resident block fit a multiprocessor of an H100.
constexpr int32_t kStageBytes = 8 << 10, kMostStageRows = 32;

// Where windows lie further apart, copying the bytes between them would cost more than it saves.
constexpr int32_t kMostBytesPerValue = 8;

// Up to here a float32 position is within an eighth of a pixel of the true one.
constexpr int32_t kMostStagedExtent = 1 << 22;

// No fewer than the inputs from first to last that `n` neighbouring outputs read.
int32_t inputs_of(const Axis& axis, int32_t n) {
  return static_cast<int32_t>(std::min<int64_t>(ceiling((n - 1) * axis.scale) + 3, axis.source));
}

// Whether the source should come through shared memory, and can.
bool is_staged(const Job& job, int32_t lanes) {
  return job.src.x * std::max(job.x.scale, 1.0) <= kMostBytesPerValue * lanes &&
         std::max(job.y.box_size, job.x.box_size) <= kMostStagedExtent && job.src.y <= INT32_MAX &&
         !job.ties_to_even;
}

Stages plan_stages(const TwoTapsTask& task, const Store& store) {
  const Job& job = task.job;
  const int64_t used = (inputs_of(job.x, task.pixels.value) - 1) * job.src.x + task.lanes.value;
  const auto pitch = static_cast<int32_t>(round_up(used + kChunk - 1, kChunk));
  // With an odd whole ratio, each output is centred on one row.
  const int32_t per_output = job.y.scale <= 2 ? 0 : (std::fmod(job.y.scale, 2) == 1 ? 1 : 2);
  const auto bytes = [&](int32_t rows) {
    return pitch * (per_output > 0 ? per_output * rows : inputs_of(job.y, rows));
  };
  int32_t rows = std::min(task.rows, kMostStageRows);
  while (rows > 1 && bytes(rows) > kStageBytes) --rows;
  rows = even_share(task.rows, rows);
  return {bytes(rows),
          pitch,
          per_output,
          SmallDivisor::of(rows),
          SmallDivisor::of(std::min(pitch / kChunk, kTwoTapsThreads)),
          source_end(job, store)};
}

// Whether every thread's values can be an aligned word of `dst`.
bool may_pack(const Job& job, const Store& store, int32_t lanes, int32_t pixels) {
  const bool dense = job.dst.x == lanes && (lanes == 1 || job.dst.c == 1);
  return dense && !store.converts() && !store.patches && job.channels % lanes == 0 &&
         slice_alignment(job, job.dst, 1, lanes, job.dst.y) >= kTwoTapsValues &&
         int64_t{job.x.outputs} * lanes % kTwoTapsValues == 0 &&
         pixels * lanes % kTwoTapsValues == 0;
}

std::optional<Grid> plan(const Job& given, const Call& call, GpuShare gpu, Task& any) {
  const Store& store = call.request.store;
  auto& task = any.as<TwoTapsTask>();
  const Job& job = task.job = without_flips(given, store);
  const int32_t lanes = even_share(adjacent_channels(job), kMostLanes);
  const int32_t slices = ceil_div(job.channels, lanes), height = job.y.outputs;
  const int32_t pixels = std::min(kTileValues / lanes, job.x.outputs);
  const int32_t across = ceil_div(job.x.outputs, pixels);
  const int64_t strips = int64_t{job.images} * slices * across;

  const double blocks = kWaves * kTwoTapsResidentBlocks * gpu.multiprocessors;
  const auto bands = static_cast<int32_t>(clamp<double>(blocks / strips, 1, height));
  task.rows = even_share(height, clamp(ceil_div(height, bands), kLeastRows, kTwoTapsThreads));

  task.by_pixel = std::abs(job.dst.c) < std::abs(job.dst.x);
  // Where it shrinks, a warp's loads for packs would collide in the banks.
  task.packs = may_pack(job, store, lanes, pixels) && job.x.scale <= 1;
  task.lanes = SmallDivisor::of(lanes);
  task.pixels = SmallDivisor::of(pixels);
  task.tiles_across = Divisor::of(across);
  task.tiles_down = Divisor::of(ceil_div(height, task.rows));
  task.slices = Divisor::of(slices);
  if (is_staged(job, lanes)) task.stages = plan_stages(task, store);
  return Grid{strips * task.tiles_down.value, 2 * task.stages.bytes, task.stages.bytes > 0};
}

bool can(const Job& job, const Call&) { return job.has_two_taps(); }

}  // namespace

const Family kTwoTaps{"cuda.two_taps", can, plan, TVR_LAUNCHER(launch_two_taps)};

}  // namespace tvr::cuda
