// Reads each block's DC difference, and adds them up as dc.cuh describes.
#include "cuda/jpeg/dc.cuh"
#include "cuda/jpeg/huffman.cuh"
#include "cuda/jpeg/share.cuh"

namespace tvr::cuda::decoder {
namespace {

// Also moves the block's start on to its AC values.
__device__ __forceinline__ int32_t read_difference(const Task& task, uint32_t place) {
  const Frame& frame = task.frame;
  const int32_t channel =
      (place >= place_in_line(frame, 1, 0)) + (place >= place_in_line(frame, 2, 0));
  const jpeg::Sampling sampling = frame.sampling(channel);
  const uint32_t own = place - place_in_line(frame, channel, 0);
  const uint32_t mcu = own >> (sampling.y + sampling.x);
  const uint32_t block = frame.blocks_before(channel) + (own & (sampling.blocks() - 1));
  const uint32_t segment = mcu / frame.segment_mcus;

  uint32_t& start = task.starts[mcu * frame.mcu_blocks + block];
  const bool is_first = block == 0 && mcu == segment * frame.segment_mcus;
  const uint32_t position =
      !is_first ? start : (segment > 0 ? __ldg(task.segment_ends + segment - 1) : 0);
  const uint32_t window = Reader(task.stream, position).window();
  const uint32_t code = dc_code(__ldg(&task.tables->pair_order), block);
  const Symbol symbol = look_up(task.symbols + code * kSlots, *task.tables, code, window);
  start = position + symbol.bits();
  return symbol.value(window);
}

__global__ void __launch_bounds__(kThreads) jpeg_dc_kernel(Files files, Shares runs) {
  const Share share = find_share(files, runs);
  const Task task = share.task;
  if (share.verdict != TVR_JPEG_OK) return;
  const uint32_t place = share.index * kThreads + threadIdx.x;
  const bool exists = place < static_cast<uint32_t>(task.frame.blocks());
  const uint32_t difference = exists ? read_difference(task, place) : 0;
  const Sums sums = add_up(difference);
  if (exists) task.dc_sums[place] = sums.before + difference;
  if (threadIdx.x == 0) task.dc_carries[share.index] = sums.total;
}

// A thread block for each file turns the total of each run into that of all runs before it.
__global__ void __launch_bounds__(kThreads) jpeg_carry_kernel(Files files) {
  if (files.verdicts[blockIdx.x] != TVR_JPEG_OK) return;
  const Task task = files.tasks[blockIdx.x];
  const uint32_t runs = task.dc_runs();
  for (uint32_t first = 0, carry = 0; first < runs; first += kThreads) {
    const uint32_t run = first + threadIdx.x;
    const Sums sums = add_up(run < runs ? task.dc_carries[run] : 0);
    if (run < runs) task.dc_carries[run] = carry + sums.before;
    carry += sums.total;
  }
}

}  // namespace

void sum_dc(Files files, Shares runs, void* stream) {
  start("jpeg dc", jpeg_dc_kernel, {runs.total, kThreads, 0, stream}, files, runs);
  start("jpeg carry", jpeg_carry_kernel, {dim3(files.count), kThreads, 0, stream}, files);
}

}  // namespace tvr::cuda::decoder
