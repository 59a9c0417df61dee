// Writes the tables that task.h describes.
#include <span>

#include "cuda/families/mma/task.h"
#include "cuda/fixed/weights.cuh"

namespace tvr::cuda {
namespace {

// The weights that meet the four bytes from `byte` on, where byte 0 is the first of the window.
__device__ __forceinline__ Limbs limbs_at(const FixedWeights& weights, const MmaPass& pass,
                                          int32_t byte) {
  Limbs limbs{};
  uint32_t tap = max(byte, 0) + pass.pitch.value - 1;
  pass.pitch.split(tap);
  TVR_ROLLED
  for (int32_t at = tap * pass.pitch.value - byte;
       at < 4 && static_cast<int32_t>(tap) < weights.window.count; ++tap, at += pass.pitch.value) {
    const uint32_t weight = weights.at(weights.window.first + tap);
#pragma unroll
    for (int l = 0; l < 3; ++l) limbs.of[l] |= (weight >> 8 * l & 0xff) << 8 * at;
  }
  return limbs;
}

__device__ __forceinline__ void write_strings(const MmaTask& task) {
  const Axis axis = task.first_axis();
  const int32_t words = task.string_words;
  write_by_output(axis, task.first.bits, axis.outputs, words,
                  [&](int32_t output, int bits, int32_t part, int32_t parts) {
                    const FixedWeights weights(axis, output, bits);
                    if (part == 0) task.firsts[output] = weights.window.first;
                    Limbs* string = task.strings + int64_t{output} * words;
                    TVR_ROLLED
                    for (int32_t word = part; word < words; word += parts) {
                      string[word] = limbs_at(weights, task.first, 4 * word);
                    }
                  });
}

// Values beyond the last repeat it. They fill its tile, and one more that is only ever prefetched.
__device__ __forceinline__ void write_fragments(const MmaTask& task) {
  const Axis axis = task.second_axis();
  const MmaPass& pass = task.second;
  const auto write = [&](int32_t value, int bits, int32_t part, int32_t parts) {
    const auto output_of = [&](int32_t v, int32_t& lane) {
      uint32_t output = min(v, pass.values - 1);
      lane = pass.lanes.split(output);
      return static_cast<int32_t>(output);
    };
    int32_t lane;
    const int32_t packet =
        axis.window(output_of(value & -kSecondTile, lane)).first * pass.pitch.value / kPacket;
    const int32_t end = pass.bytes_of(axis.reached(output_of(value | (kSecondTile - 1), lane)));
    const int32_t ready = (max(end, 0) + kPacket - 1) / kPacket;
    if (part == 0 && value % kSecondTile == 0) task.first_packets[value / kSecondTile] = packet;
    const FixedWeights weights(axis, output_of(value, lane), bits);
    const int32_t origin = packet * kPacket - (weights.window.first * pass.pitch.value + lane);
    Limbs* const slabs = task.fragments + int64_t{value / kSecondTile} * pass.slabs * 2 * kWarp +
                         value % kSecondTile * 4;
    TVR_ROLLED
    for (int32_t i = part; i < 4 * pass.slabs; i += parts) {  // the packets, four to a slab
      const Limbs a = limbs_at(weights, pass, origin + i * kPacket);
      const Limbs b = limbs_at(weights, pass, origin + i * kPacket + 4);
      Limbs* const to = slabs + i / 4 * 2 * kWarp + i % 4;
      to[0] = {a.of[0], b.of[0], a.of[1], b.of[1]};
      to[kWarp] = {a.of[2], b.of[2], task.place_in_ring(packet + i, value % kSecondTile),
                   static_cast<uint32_t>(ready)};
    }
  };
  write_by_output(axis, pass.bits, (task.second_tiles() + 1) * kSecondTile, 4 * pass.slabs, write);
}

template <class Tasks>
__global__ void __launch_bounds__(kThreads) mma_tables_kernel(const __grid_constant__ Tasks tasks) {
  const auto& task = tasks.at(blockIdx.x).template as<MmaTask>();
  if (blockIdx.z == 0) {
    write_fragments(task);
  } else {
    write_strings(task);
  }
}

}  // namespace

void write_mma_tables(const Work& work) {
  int64_t threads = 1;
  for (const Task& any : std::span(work.host, work.count)) {
    const auto& task = any.as<MmaTask>();
    threads = std::max({threads, int64_t{2} * task.first_axis().outputs * task.string_words,
                        (task.second_tiles() + int64_t{1}) * task.second.slabs * kWarp});
  }
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    start("tables", mma_tables_kernel<Tasks>, tables_geometry(work, threads), tasks);
  });
}

}  // namespace tvr::cuda
