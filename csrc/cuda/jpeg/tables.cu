// Fills the slots of each file's codes: a thread block for each pair.
#include "cuda/jpeg/huffman.cuh"
#include "cuda/jpeg/share.cuh"

namespace tvr::cuda::decoder {
namespace {

constexpr int kSlotsPerThread = kSlots / kThreads;

__device__ Symbol symbol_in(int32_t slot, const jpeg::Tables& tables, uint32_t code) {
  if (slot >= kUsedSlots) return {};
  if (slot >= kShortSlots) return search(tables, code, uint32_t(slot + 0x10000 - kUsedSlots) << 16);
  const Symbol symbol = search(tables, code, uint32_t(slot) << (32 - kShortBits));
  return symbol.code_bits() <= kShortBits ? symbol : Symbol{};
}

__device__ Leap leap_in(int32_t slot, Symbol first, const uint16_t* ac_slots) {
  constexpr uint32_t kFarEnough = 40;  // a longer leap would too seldom fit in its block
  uint32_t bits = first.bits(), advance = first.advance();
  while (first && slot < kShortSlots && bits < kShortBits && advance < kFarEnough) {
    const Symbol next{ac_slots[slot_of(uint32_t(slot) << (32 - kShortBits) << bits)]};
    if (!next || bits + next.code_bits() > kShortBits) break;
    bits += next.bits();
    advance += next.advance() == Symbol::kEndOfBlock ? Leap::kEndOfBlock : next.advance();
  }
  return Leap::of(first, bits, advance);
}

__global__ void __launch_bounds__(kThreads) jpeg_tables_kernel(Files files) {
  __shared__ uint16_t slots[2][kSlots];
  const Task task = files.tasks[blockIdx.x];
  const int32_t pair = blockIdx.y;
  if (pair >= task.table_pairs) return;
  if (pair == 0 && threadIdx.x == 0) files.verdicts[blockIdx.x] = TVR_JPEG_OK;
#pragma unroll
  for (int i = 0; i < 2 * kSlotsPerThread; ++i) {
    const int32_t slot = i / 2 * kThreads + threadIdx.x;
    slots[i % 2][slot] = symbol_in(slot, *task.tables, 2 * pair + i % 2).packed;
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < 2 * kSlots; i += kThreads) {
    const Symbol symbol{slots[i / kSlots][i % kSlots]};
    task.symbols[2 * pair * kSlots + i] = symbol.packed;
    task.leaps[2 * pair * kSlots + i] = leap_in(i % kSlots, symbol, slots[1]).packed;
  }
}

}  // namespace

void build_tables(Files files, int32_t most_pairs, void* stream) {
  start("jpeg tables", jpeg_tables_kernel, {dim3(files.count, most_pairs), kThreads, 0, stream},
        files);
}

}  // namespace tvr::cuda::decoder
