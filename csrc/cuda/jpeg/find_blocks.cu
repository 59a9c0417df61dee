// Finds the bit at which each block starts.
//
// Only the stream's first bit is known to start a symbol. But a decoder that starts anywhere soon
// falls into step with the true one. So each thread walks its piece from a guess, and again from
// where the piece before it ended, until no piece changes any more.
#include "cuda/common/instructions.cuh"
#include "cuda/jpeg/flat.cuh"
#include "cuda/jpeg/share.cuh"

namespace tvr::cuda::decoder {
namespace {

// An exact pattern can keep a decoder out of step for ever, and so can noise in which no block ends
// early. The truth then gains one piece a round, which is ten times slower than a CPU. So we give
// up once this many bits have been walked one after another. Photos take about a tenth of that.
__device__ __forceinline__ uint32_t patience(const Task& task) {
  return (192 << 10) + task.stream_bits / 16;
}

struct Counter {
  uint16_t blocks = 0;

  __device__ void block_ends(uint32_t) { ++blocks; }
  __device__ void segment_ends(int32_t) {}
  __device__ void no_such_code() {}
};

// For a walk from the true state, which checks the stream.
struct Recorder {
  uint32_t* starts;
  uint32_t block, blocks, segment_blocks;  // the current one, and how many there should be
  bool is_damaged = false;

  __device__ void block_ends(uint32_t position) {
    if (++block < blocks) starts[block] = position;
  }
  // Anything may lie between the last block and the end of the image.
  __device__ void segment_ends(int32_t segment) {
    is_damaged |= min(block, blocks) != min((segment + 1) * segment_blocks, blocks);
  }
  __device__ void no_such_code() { is_damaged |= block < blocks; }
};

__device__ __forceinline__ void give_up(tvr_jpeg_verdict& verdict) {
  if (threadIdx.x == 0) condemn(verdict, TVR_JPEG_REPETITIVE);
}

__device__ __forceinline__ bool is_given_up(const volatile tvr_jpeg_verdict& verdict) {
  return verdict == TVR_JPEG_REPETITIVE;
}

// A barrier must follow.
__device__ __forceinline__ Walker walker_for(const Task& task) {
  auto* const leaps = reinterpret_cast<uint32_t*>(dynamic_shared());
  load_shared(leaps, task.leaps, 2 * task.table_pairs * kSlots, kThreads);
  return {task, leaps};
}

// The pieces of one thread block.
struct Group {
  const Task& task;
  uint32_t index;

  __device__ int32_t piece(int32_t i) const { return index * kOwnPieces - kWarmUpPieces + i; }
  __device__ bool has(int32_t i) const {
    return piece(i) >= 0 && piece(i) * task.piece_bits < task.stream_bits;
  }
  __device__ Piece* saved() const { return task.pieces + index * kThreads; }

  // Where the group before has ended, which it may be changing now.
  __device__ uint16_t true_entry() const {
    return index == 0 ? 0 : static_cast<volatile const Piece*>(saved())[-1].exit;
  }
  __device__ bool is_misled() const { return saved()[kWarmUpPieces - 1].exit != true_entry(); }
};

// Walks until each piece starts where the one before it ends, and returns the bits that took,
// unless they pass its patience. The first time, all start from guesses. To `mend` is to go on from
// the group's true entry.
__device__ __forceinline__ uint32_t settle(const Walker& walker, Group group, bool mend) {
  __shared__ Piece pieces[kThreads];
  __shared__ uint16_t entries[kThreads];
  __shared__ uint8_t is_flat[kThreads], queue[kThreads];
  __shared__ int32_t queued[2];
  const int32_t me = threadIdx.x;
  const int32_t first = mend || group.index == 0 ? kWarmUpPieces : 1;  // that has a predecessor
  const auto walk = [&](int32_t i) {
    Counter counter;
    const uint16_t exit = walker.walk(group.piece(i), entries[i], counter);
    pieces[i] = {exit, counter.blocks};
  };

  const int32_t pattern = group.has(me) ? find_pattern(group.task, group.piece(me)) : -1;
  is_flat[me] = pattern >= 0;
  if (me < 2) queued[me] = 0;
  if (mend) {
    pieces[me] = me == first - 1 ? Piece{group.true_entry(), 0} : group.saved()[me];
    entries[me] = me > 0 ? group.saved()[me - 1].exit : 0;
  } else {
    pieces[me] = {};
    entries[me] = max(pattern, 0);
  }
  bool predicts = __syncthreads_or(pattern >= 0);
  if (!mend && group.has(me)) walk(me);
  int32_t head = me;  // of a run of flat pieces
  while (pattern >= 0 && head >= first && is_flat[head - 1]) --head;

  uint32_t walked = 0;
  for (int32_t round = 0; walked <= patience(group.task);
       ++round, walked += group.task.piece_bits) {
    __syncthreads();
    if (group.has(me) && me >= first) {
      const uint16_t entry = predicts && head < me - 1
                                 ? across_flat(*group.task.tables, pieces[head].exit,
                                               (me - head - 1) * group.task.piece_bits)
                                 : pieces[me - 1].exit;
      if (entry != entries[me]) queue[atomicAdd(&queued[round % 2], 1)] = me;
      entries[me] = entry;
    }
    if (me == 0) queued[1 - round % 2] = 0;
    __syncthreads();
    const int32_t count = queued[round % 2];
    if (count == 0 && !predicts) break;
    if (count == 0) predicts = false;
    if (me < count) walk(queue[me]);
  }
  __syncthreads();
  group.saved()[me] = pieces[me];
  const uint32_t blocks = add_up(me >= kWarmUpPieces ? pieces[me].blocks : 0).total;
  if (me == 0) group.task.group_blocks[group.index] = blocks;
  return walked;
}

__global__ void __launch_bounds__(kThreads, 4)
    jpeg_settle_kernel(Files files, Shares groups, bool mend) {
  const Share share = find_share(files, groups);
  const Task task = share.task;
  const Group group{task, share.index};
  if (mend &&
      !__syncthreads_or(threadIdx.x == 0 && group.is_misled() && !is_given_up(share.verdict)))
    return;
  if (settle(walker_for(task), group, mend) > patience(task)) give_up(share.verdict);
}

// A thread block for each file mends, in order, the groups that are still misled. Usually none is.
__global__ void __launch_bounds__(kThreads, 4) jpeg_mend_kernel(Files files) {
  __shared__ uint32_t misled;
  tvr_jpeg_verdict& verdict = files.verdicts[blockIdx.x];
  if (is_given_up(verdict)) return;
  const Task task = files.tasks[blockIdx.x];
  const Walker walker = walker_for(task);
  const uint32_t groups = task.groups();
  for (uint32_t next = 1, total = 0; next < groups;) {
    __syncthreads();
    if (threadIdx.x == 0) misled = groups;
    __syncthreads();
    const uint32_t mine = next + threadIdx.x;
    if (mine < groups && Group{task, mine}.is_misled()) atomicMin(&misled, mine);
    __syncthreads();
    if (misled == groups) {
      next += kThreads;
    } else {
      next = misled + 1;
      total += settle(walker, {task, misled}, true);
      if (total > patience(task)) return give_up(verdict);
    }
  }
}

// Now that each piece's first block has a number, one more walk notes the starts. It must end as
// the last one did, which proves all the guessing right.
__global__ void __launch_bounds__(kThreads, 4) jpeg_record_kernel(Files files, Shares groups) {
  const Share share = find_share(files, groups);
  const Task task = share.task;
  const Group group{task, share.index};
  const Walker walker = walker_for(task);
  const int32_t me = threadIdx.x;
  uint32_t earlier = 0;
  for (uint32_t i = me; i < group.index; i += kThreads) earlier += task.group_blocks[i];
  const Piece piece = group.saved()[me];
  const uint32_t first =
      add_up(earlier).total + add_up(me >= kWarmUpPieces ? piece.blocks : 0).before;
  if (me < kWarmUpPieces || !group.has(me) || is_given_up(share.verdict)) return;

  const Frame& frame = task.frame;
  Recorder recorder{task.starts, first, static_cast<uint32_t>(frame.blocks()),
                    static_cast<uint32_t>(frame.segment_mcus * frame.mcu_blocks)};
  const uint16_t entry = me == kWarmUpPieces ? group.true_entry() : group.saved()[me - 1].exit;
  const uint16_t exit = walker.walk(group.piece(me), entry, recorder);
  if (exit != piece.exit || recorder.block != first + piece.blocks || recorder.is_damaged) {
    condemn(share.verdict, TVR_JPEG_DAMAGED);
  }
}

}  // namespace

void find_blocks(Files files, Shares groups, int32_t most_pairs, void* stream) {
  const int shared = 2 * most_pairs * kSlots * sizeof(uint32_t);
  const Geometry for_groups{groups.total, kThreads, shared, stream};
  start("jpeg settle", jpeg_settle_kernel, for_groups, files, groups, false);
  if (groups.total > static_cast<uint32_t>(files.count)) {
    start("jpeg settle", jpeg_settle_kernel, for_groups, files, groups, true);
    start("jpeg mend", jpeg_mend_kernel, {dim3(files.count), kThreads, shared, stream}, files);
  }
  start("jpeg record", jpeg_record_kernel, for_groups, files, groups);
}

}  // namespace tvr::cuda::decoder
