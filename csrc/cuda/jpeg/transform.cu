// A thread for each block reads its values into shared memory and transforms them in registers.
// So the coefficients never reach global memory.
#include "cuda/common/instructions.cuh"
#include "cuda/jpeg/dc.cuh"
#include "cuda/jpeg/huffman.cuh"
#include "cuda/jpeg/samples.cuh"
#include "cuda/jpeg/share.cuh"

namespace tvr::cuda::decoder {
namespace {

// One pass of the inverse DCT over every kStride-th value, as libjpeg's "islow" rounds it: the flow
// graph of Loeffler, Ligtenberg and Moschytz with 13-bit constants. Only the last shift rounds, so
// the constants could be regrouped.
template <int kStride, int kShift>
__device__ __forceinline__ void inverse_dct(int32_t* values, int32_t offset) {
  const auto at = [&](int i) -> int32_t& { return values[i * kStride]; };
  const int32_t bias = (1 << (kShift - 1)) + (offset << kShift);
  const int32_t sum = (at(0) + at(4)) * 8192 + bias, difference = (at(0) - at(4)) * 8192 + bias;
  const int32_t outer = at(2) * 10703 + at(6) * 4433, inner = at(2) * 4433 - at(6) * 10704;
  const int32_t even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
  const int32_t p = (at(7) + at(3)) * -6436 + (at(5) + at(1)) * 9633;
  const int32_t q = (at(7) + at(3)) * 9633 + (at(5) + at(1)) * 6437;
  const int32_t odd[4] = {q + at(1) * 4926 - at(7) * 7373, p + at(3) * 4177 - at(5) * 20995,
                          q - at(5) * 4176 - at(3) * 20995, p - at(7) * 4927 - at(1) * 7373};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    at(i) = (even[i] + odd[i]) >> kShift;
    at(7 - i) = (even[i] - odd[i]) >> kShift;
  }
}

// Whether all lie in [centre - 2^kBits, centre + 2^kBits).
template <int kBits>
__device__ __forceinline__ bool are_within(const int32_t (&values)[64], int32_t centre = 0) {
  uint32_t any = 0;
#pragma unroll
  for (const int32_t value : values) any |= static_cast<uint32_t>(value) + ((1 << kBits) - centre);
  return any >> (kBits + 1) == 0;
}

// Returns false where builds of libjpeg disagree: its SIMD code keeps 16 bits between the passes,
// and its plain code 10 bits of the result. No encoder writes such values.
__device__ __forceinline__ bool to_samples(int32_t (&values)[64]) {
  constexpr int32_t kGrey = 128;
  if (!are_within<14>(values)) return false;
#pragma unroll
  for (int x = 0; x < 8; ++x) inverse_dct<8, 11>(values + x, 0);
  if (!are_within<14>(values)) return false;
#pragma unroll
  for (int y = 0; y < 8; ++y) inverse_dct<1, 18>(values + 8 * y, kGrey);
  return are_within<9>(values, kGrey);
}

__device__ __forceinline__ constexpr int zigzag_index(int y, int x) {
  const int diagonal = y + x, along = diagonal % 2 != 0 ? y : x;
  return diagonal < 8 ? diagonal * (diagonal + 1) / 2 + along
                      : 64 - (15 - diagonal) * (16 - diagonal) / 2 + along - (diagonal - 7);
}

// A block's 64 values in zigzag order, and a place for what lies past them. The length also keeps
// the threads on different banks.
using Chunk = Pack<int16_t, 8>;
using Coefficients = Chunk[9];

// Returns false if a value lies past the block's end.
__device__ __forceinline__ bool read_ac(const Task& task, const uint16_t* slots, uint32_t code,
                                        uint32_t position, Coefficients& coefficients) {
  Reader reader(task.stream, position);
  uint32_t index = 0;
  Symbol symbol;
  do {
    const uint32_t window = reader.window();
    symbol = look_up(slots, *task.tables, code, window);  // the last walk found that there is one
    reader.skip(symbol.bits());
    index += symbol.advance();
    reinterpret_cast<int16_t*>(coefficients)[min(index, 64u)] = symbol.value(window);
  } while (index < 63);
  return index == 63 || symbol.value_bits() == 0;
}

__global__ void __launch_bounds__(kTransformThreads)
    jpeg_transform_kernel(Files files, Shares transforms) {
  alignas(kChunk) __shared__ uint16_t slots[kSlots];
  alignas(kChunk) __shared__ int32_t quantiser[64];
  __shared__ Coefficients of_threads[kTransformThreads];
  const Share share = find_share(files, transforms);
  const Task task = share.task;
  const Frame& frame = task.frame;
  const uint32_t of_luma = task.transforms(0), of_chroma = task.transforms(1);
  const int32_t channel = (share.index >= of_luma) + (share.index >= of_luma + of_chroma);
  const uint32_t first = channel == 0 ? 0 : of_luma + (channel - 1) * of_chroma;
  const uint32_t code = dc_code(__ldg(&task.tables->pair_order), frame.blocks_before(channel)) + 1;
  // The blocks of such a file may not have been found. Other faults only arise in this kernel.
  const tvr_jpeg_verdict verdict = static_cast<volatile tvr_jpeg_verdict&>(share.verdict);

  load_shared(slots, task.symbols + code * kSlots, kSlots, kTransformThreads);
  if (threadIdx.x < 64) {
    quantiser[threadIdx.x] = __ldg(&task.tables->quantisers[channel][threadIdx.x]);
  }
  Coefficients& coefficients = of_threads[threadIdx.x];
#pragma unroll
  for (int i = 0; i < 8; ++i) coefficients[i] = {};
  __syncthreads();

  const jpeg::Sampling sampling = frame.sampling(channel);
  const uint32_t pitch = task.pitch(channel);
  const uint32_t index = (share.index - first) * kTransformThreads + threadIdx.x;
  const uint32_t row = index / (pitch / 8), column = index % (pitch / 8);
  if (verdict != TVR_JPEG_OK || row >> sampling.y >= static_cast<uint32_t>(task.window.height))
    return;
  const uint32_t mcu = (task.window.top + (row >> sampling.y)) * frame.mcus_across +
                       task.window.left + (column >> sampling.x);
  const uint32_t block = ((row & sampling.y) << sampling.x) + (column & sampling.x);

  const uint32_t start =
      __ldg(task.starts + mcu * frame.mcu_blocks + frame.blocks_before(channel) + block);
  const int16_t dc = dc_value(task, channel, mcu, block);
  if (!read_ac(task, slots, code, start, coefficients)) {
    return condemn(share.verdict, TVR_JPEG_DAMAGED);
  }
  Chunk chunks[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) chunks[i] = coefficients[i];
  chunks[0].at[0] = dc;
  int32_t values[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    const int k = zigzag_index(i / 8, i % 8);
    values[i] = chunks[k / 8].at[k % 8] * quantiser[k];
  }
  if (!to_samples(values)) return condemn(share.verdict, TVR_JPEG_OUT_OF_RANGE);

  char* const to =
      reinterpret_cast<char*>(task.planes) + task.plane_start(channel) + (row * pitch + column) * 8;
#pragma unroll
  for (int y = 0; y < 8; ++y) {
    const auto word = [&](int x) {
      const int32_t* four = values + 8 * y + x;
      return word_of(clamp_to_byte(four[0]), clamp_to_byte(four[1]), clamp_to_byte(four[2]),
                     clamp_to_byte(four[3]));
    };
    store_global(to + y * pitch, uint2{word(0), word(4)});
  }
}

}  // namespace

void transform(Files files, Shares transforms, void* stream) {
  start("jpeg transform", jpeg_transform_kernel, {transforms.total, kTransformThreads, 0, stream},
        files, transforms);
}

}  // namespace tvr::cuda::decoder
