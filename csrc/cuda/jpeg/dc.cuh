// A block's DC value is the sum of the differences that its channel has had in its segment.
//
// The blocks are lined up channel by channel, and one running sum goes over them all, modulo 2^16.
// `dc_sums` has it within each run of kThreads, and `dc_carries` what comes before each run.
#pragma once

#include <cuda_runtime.h>

#include "cuda/jpeg/task.h"

namespace tvr::cuda::decoder {

// The first block of `channel` in `mcu`, in that line.
__device__ __forceinline__ uint32_t place_in_line(const Frame& frame, int32_t channel,
                                                  uint32_t mcu) {
  return frame.mcus * frame.blocks_before(channel) + mcu * frame.sampling(channel).blocks();
}

// Of the channel's block number `block` in `mcu`.
__device__ __forceinline__ int16_t dc_value(const Task& task, int32_t channel, uint32_t mcu,
                                            uint32_t block) {
  const auto sum_through = [&](uint32_t place) {
    return __ldg(task.dc_carries + place / kThreads) + __ldg(task.dc_sums + place);
  };
  const uint32_t first = place_in_line(task.frame, channel, mcu - mcu % task.frame.segment_mcus);
  return static_cast<int16_t>(sum_through(place_in_line(task.frame, channel, mcu) + block) -
                              (first > 0 ? sum_through(first - 1) : 0));
}

}  // namespace tvr::cuda::decoder
