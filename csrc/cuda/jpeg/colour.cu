// From the planes to RGB pixels: libjpeg's "fancy" enlarging of chroma, and its colour conversion.
#include "cuda/common/instructions.cuh"
#include "cuda/jpeg/samples.cuh"
#include "cuda/jpeg/share.cuh"

namespace tvr::cuda::decoder {
namespace {

using Run = int32_t[kRunPixels];

__device__ __forceinline__ void load_run(const uint8_t* from, Run& run) {
  const uint2 words = __ldg(reinterpret_cast<const uint2*>(from));
#pragma unroll
  for (int i = 0; i < kRunPixels; ++i) run[i] = byte_of(i < 4 ? words.x : words.y, i % 4);
}

// Along an axis that is halved, a pixel takes 3/4 of the nearer sample and 1/4 of the farther, and
// the edge repeats. Even and odd pixels round differently.
__device__ __forceinline__ void load_chroma(const Task& task, int32_t channel, int32_t y, int32_t x,
                                            Run& run) {
  const bool halves_y = task.frame.luma.y > task.frame.chroma.y;
  const bool halves_x = task.frame.luma.x > task.frame.chroma.x;
  const uint8_t* const plane = task.planes + task.plane_start(channel);
  const uint8_t* const near = plane + (y >> halves_y) * task.pitch(1);
  if (!halves_y && !halves_x) return load_run(near + x, run);
  const uint8_t* far =
      plane + clamp(y / 2 + y % 2 * 2 - 1, 0, (task.height - 1) / 2) * task.pitch(1);

  if (!halves_x) {
    Run other;
    load_run(near + x, run);
    load_run(far + x, other);
#pragma unroll
    for (int i = 0; i < kRunPixels; ++i) run[i] = (3 * run[i] + other[i] + 1 + y % 2) >> 2;
    return;
  }

  if (!halves_y || task.is_narrow) far = near;
  const int32_t first = x / 2, last = (task.width - 1) / 2;
  const auto blended = [&](int32_t i) { return 3 * __ldg(near + i) + __ldg(far + i); };
  const uint32_t nears = __ldg(reinterpret_cast<const uint32_t*>(near + first));
  const uint32_t fars = __ldg(reinterpret_cast<const uint32_t*>(far + first));
  int32_t samples[6];  // the run's four, between their neighbours
  samples[0] = blended(max(first - 1, 0));
  samples[5] = blended(min(first + 4, last));
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    samples[i + 1] = first + i <= last ? 3 * byte_of(nears, i) + byte_of(fars, i) : samples[5];
  }
  const int32_t rounding[2] = {halves_y ? 8 : 4, halves_y ? 7 : 8};
#pragma unroll
  for (int i = 0; i < kRunPixels; ++i) {
    const int32_t own = samples[i / 2 + 1];
    const int32_t other = i < 4 && task.is_narrow ? own : samples[i / 2 + i % 2 * 2];
    run[i] = (3 * own + other + rounding[i % 2]) >> 4;
  }
}

__device__ __forceinline__ void to_rgb(Run (&pixels)[3]) {
#pragma unroll
  for (int i = 0; i < kRunPixels; ++i) {
    const int32_t luma = pixels[0][i] * 65536 + 32768;
    const int32_t blue = pixels[1][i] - 128, red = pixels[2][i] - 128;
    pixels[0][i] = clamp_to_byte((luma + 91881 * red) >> 16);
    pixels[1][i] = clamp_to_byte((luma - 22554 * blue - 46802 * red) >> 16);
    pixels[2][i] = clamp_to_byte((luma + 116130 * blue) >> 16);
  }
}

// Pixels [begin, end) of the run. The first of all would be at staged[at].
__device__ __forceinline__ void stage(const Run (&pixels)[3], int32_t begin, int32_t end,
                                      uint8_t* staged, int32_t at) {
  constexpr int kBytes = 3 * kRunPixels, kWords = kBytes / 4;
  const auto byte = [&](int i) { return pixels[i % 3][i / 3]; };
  if (begin > 0 || end < kRunPixels) {
#pragma unroll
    for (int i = 0; i < kBytes; ++i) {
      if (i / 3 >= begin && i / 3 < end) staged[at + i] = byte(i);
    }
    return;
  }
  uint32_t words[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    words[i] = word_of(byte(4 * i), byte(4 * i + 1), byte(4 * i + 2), byte(4 * i + 3));
  }
  // Five aligned words, and the four bytes that are left at the two ends.
  const int32_t ahead = -at & 3;
#pragma unroll
  for (int i = 0; i < kWords - 1; ++i) {
    reinterpret_cast<uint32_t*>(staged + at + ahead)[i] =
        __funnelshift_r(words[i], words[i + 1], 8 * ahead);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    staged[at + (i < ahead ? i : kBytes - 4 + i)] = i < ahead ? byte(i) : byte(kBytes - 4 + i);
  }
}

// Bytes [begin, end) of two places that are aligned to a chunk.
__device__ __forceinline__ void copy_out(const uint8_t* staged, char* to, int32_t begin,
                                         int32_t end) {
  const int32_t me = threadIdx.x;
  const int32_t low = min(round_up(begin, kChunk), end), high = max(end / kChunk * kChunk, low);
  for (int32_t i = low + me * kChunk; i < high; i += kThreads * kChunk) {
    store_global(to + i, *reinterpret_cast<const uint4*>(staged + i));
  }
  if (begin + me < low) store_global(to + begin + me, staged[begin + me]);
  if (high + me < end) store_global(to + high + me, staged[high + me]);
}

// A tile is consecutive runs, which lie on multiples of 8 in the planes. Its pixels are consecutive
// in the result too, so they go there in whole chunks whatever the width.
__global__ void __launch_bounds__(kThreads, 4) jpeg_colour_kernel(Files files, Shares tiles) {
  alignas(kChunk) __shared__ uint8_t staged[kTileRuns * kRunPixels * 3 + kChunk];
  const Share share = find_share(files, tiles);
  const Task task = share.task;
  if (share.verdict != TVR_JPEG_OK) return;
  const bool is_rgb = __ldg(&task.tables->is_rgb);
  const Rectangle& crop = task.crop;
  const uint32_t across = task.runs_across(), skipped = crop.left % kRunPixels;
  const auto pixels_before = [&](uint32_t run) {
    return run / across * crop.width + max(run % across * kRunPixels, skipped) - skipped;
  };
  const uint32_t begin = share.index * kTileRuns,
                 end = min(begin + kTileRuns, across * crop.height);
  const int32_t first = pixels_before(begin);
  char* const to = reinterpret_cast<char*>(task.out) + first * 3;
  const int32_t lead = reinterpret_cast<uintptr_t>(to) % kChunk;

  for (uint32_t run = begin + threadIdx.x; run < end; run += kThreads) {
    const int32_t row = run / across, column = run % across * kRunPixels - skipped;  // in the crop
    const int32_t y = crop.top + row, x = crop.left + column;
    Run pixels[3];
    load_run(task.planes + y * task.pitch(0) + x, pixels[0]);
    if (task.frame.channels == 1) {
#pragma unroll
      for (int i = 0; i < kRunPixels; ++i) pixels[1][i] = pixels[2][i] = pixels[0][i];
    } else {
      load_chroma(task, 1, y, x, pixels[1]);
      load_chroma(task, 2, y, x, pixels[2]);
      if (!is_rgb) to_rgb(pixels);
    }
    stage(pixels, -column, crop.width - column, staged,
          lead + (row * crop.width + column - first) * 3);
  }
  __syncthreads();
  copy_out(staged, to - lead, lead, lead + (pixels_before(end) - first) * 3);
}

}  // namespace

void colour(Files files, Shares tiles, void* stream) {
  start("jpeg colour", jpeg_colour_kernel, {tiles.total, kThreads, 0, stream}, files, tiles);
}

}  // namespace tvr::cuda::decoder
