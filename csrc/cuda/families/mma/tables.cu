// Writes the tables that task.h describes. A block works out the weights of a run of values in
// shared memory, and then cuts them into limbs in the order in which they are stored.
#include <span>

#include "cuda/families/mma/task.h"
#include "cuda/fixed/weights.cuh"

namespace tvr::cuda {
namespace {

// A tile of the second pass fits, even with the widest windows.
constexpr int kRunWeights = kSecondTile * kMostSlabs * kSlab;

struct Run {
  Window windows[kThreads];
  int32_t weights[kRunWeights + 1];  // [value][tap], and a zero

  // The weights of value `v` that meet four bytes, the first `byte` past the start of its window.
  __device__ __forceinline__ Limbs limbs_at(const Divisor& pitch, int32_t taps, int32_t v,
                                            int32_t byte) const {
    const uint32_t reach = windows[v].count * pitch.value;
    uint32_t four[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      uint32_t tap = byte + i;
      const bool inside = tap < reach, meets = pitch.split(tap) == 0;
      four[i] = weights[inside & meets ? v * taps + tap : kRunWeights];
    }
    transpose_bytes(four);
    return {{four[0], four[1], four[2], 0}};
  }
};

// For `count` outputs from `first` on.
__device__ __forceinline__ void write_strings(const MmaTask& task, const Run& run, int32_t taps,
                                              int32_t first, uint32_t count) {
  if (threadIdx.x < count) task.firsts[first + threadIdx.x] = run.windows[threadIdx.x].first;
  if (first + threadIdx.x == 0) task.strings[0] = {};
  const Divisor words = task.string_words, pitch = task.first.pitch;
  Limbs* const to = task.strings + 1 + first * words.value;
  TVR_ROLLED
  for (uint32_t i = threadIdx.x; i < count * words.value; i += kThreads) {
    uint32_t output = i;
    const int32_t word = words.split(output);
    to[i] = run.limbs_at(pitch, taps, output, 4 * word);
  }
}

// For `count` values from `first` on. A warp writes a tile at a time.
__device__ __forceinline__ void write_fragments(const MmaTask& task, const Run& run,
                                                const Axis& axis, int32_t first, int32_t count) {
  const MmaPass pass = task.second;
  const PacketRing ring = task.ring;
  const int g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
  TVR_ROLLED
  for (int32_t v = threadIdx.x / kWarp * kSecondTile; v < count; v += kThreads / 4) {
    const int32_t tile = (first + v) / kSecondTile;
    const int32_t packet = run.windows[v].first * pass.pitch.value / kPacket;
    const int32_t end = min(run.windows[v + kSecondTile - 1].first + axis.taps, axis.source);
    const uint32_t ready = ceil_div(pass.bytes_of(end), kPacket);
    if (threadIdx.x % kWarp == 0) task.first_packets[tile] = packet;
    uint32_t output = min(first + v + g, pass.values - 1);
    const int32_t start = run.windows[v + g].first * pass.pitch.value + pass.lanes.split(output);
    Limbs* to = task.fragments + int64_t{tile} * pass.slabs * 2 * kWarp + threadIdx.x % kWarp;
    TVR_ROLLED
    for (int32_t mine = packet + t; mine < packet + 4 * pass.slabs; mine += 4, to += 2 * kWarp) {
      const Limbs a = run.limbs_at(pass.pitch, axis.taps, v + g, mine * kPacket - start);
      const Limbs b = run.limbs_at(pass.pitch, axis.taps, v + g, mine * kPacket - start + 4);
      to[0] = {a.of[0], b.of[0], a.of[1], b.of[1]};
      to[kWarp] = {a.of[2], b.of[2], ring.place(mine, g), ready};
    }
  }
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads, std::is_same_v<Tasks, OneTask> ? 2 : 4)
    mma_tables_kernel(const __grid_constant__ Tasks tasks) {
  __shared__ Run run;
  const auto& task = tasks.at(blockIdx.x).template as<MmaTask>();
  const bool strings = blockIdx.z == 0;
  if (threadIdx.x == 0) run.weights[kRunWeights] = 0;
  with_known_filter(
      strings ? task.first_axis() : task.second_axis(), [&](const Axis& axis) TVR_INLINED {
        const int32_t all = strings ? axis.outputs : task.second.values;
        const Team team(axis, all, kRunWeights);
        const auto write = [&](int32_t first, int bits) {
          // Values beyond the last repeat it, and fill its tile.
          uint32_t output = min(first + team.index(), all - 1);
          if (!strings) task.second.lanes.split(output);
          const Window window =
              team.write(axis, output, bits, run.weights + team.index() * axis.taps, 1);
          if (team.rank() == 0) run.windows[team.index()] = window;
          __syncthreads();
          const int32_t count = min(team.per_block(), all - first);
          if (strings) {
            write_strings(task, run, axis.taps, first, count);
          } else {
            write_fragments(task, run, axis, first, count);
          }
          __syncthreads();
        };
        for_each_run(axis, team, all, strings ? task.first.bits : task.second.bits, write);
      });
}

}  // namespace

void write_mma_tables(const Work& work) {
  int64_t threads = 1;
  for (const Task& any : std::span(work.host, work.count)) {
    const auto& task = any.as<MmaTask>();
    threads = std::max({threads, int64_t{2} * task.first_axis().outputs * task.first_axis().taps,
                        int64_t{2} * task.second.values * task.second_axis().taps});
  }
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    start("tables", mma_tables_kernel<Tasks>, tables_geometry(work, threads), tasks);
  });
}

}  // namespace tvr::cuda
