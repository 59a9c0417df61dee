// A block runs a part of one sweep, so all its threads take the same branches. A thread takes a
// pixel from reading to writing in its registers.
#include "augment/warp.h"
#include "cuda/augment/task.h"
#include "cuda/common/launch.cuh"

namespace tvr::cuda::augmenter {
namespace {

using namespace tvr::augment;

struct OneLane {
  using Int = int32_t;
  using Float = float;
  using Double = double;

  template <class To, class From>
  TVR_HD static To to(From value) {
    return static_cast<To>(value);
  }
  template <class Real>
  TVR_HD static Real times(Real a, Real b) {
    return unfused_product(a, b);
  }
  TVR_HD static double floor(double value) { return ::floor(value); }
  template <class T>
  TVR_HD static Int gather(const T* array, Int index) {
    return array[index];
  }
  template <int kTaps>
  TVR_HD static void read_run(const Buffer& source, Int x, Int y, Int (&run)[kTaps]) {
    for (int i = 0; i < kTaps; ++i)
      run[i] = source.pixels[y * source.pitch + clamp(x + i, 0, source.width - 1)];
  }
  TVR_HD static Int look_up(const Table& table, Int level) { return table.entries[level]; }
};
using Colour = Colours<OneLane>;

constexpr int kCounts = sizeof(Census::counts) / sizeof(uint32_t);

__device__ __forceinline__ Pixel* buffer(const Task& task, int32_t number) {
  return task.buffers + int64_t{number} * task.pixels();
}

__device__ __forceinline__ Pixel read(const Task& task, const Sweep& sweep, int32_t y, int32_t x) {
  if (sweep.read == Sweep::kInput) {
    const View& in = task.in;
    const uint8_t* red =
        static_cast<const uint8_t*>(in.data) + sweep.image * in.n + y * in.y + x * in.x;
    return Colour::joined([&](int c) { return Pixel{red[c * in.c]}; });
  }
  const Buffer source{buffer(task, sweep.from), task.height, task.width, task.width};
  if (sweep.read == Sweep::kWarp) {
    const Warper<OneLane> warper{sweep.warp, source, task.indices};
    return sweep.warp.method == Warp::kFiltered ? warper.filter(warper.locate(x, y))
                                                : warper.nearest(x, y);
  }
  const auto at = [&](int dy, int dx) { return source.pixels[(y + dy) * task.width + x + dx]; };
  const bool is_inner = y > 0 && y < task.height - 1 && x > 0 && x < task.width - 1;
  return sweep.read == Sweep::kSharpen && is_inner ? Colour::sharpen(at, sweep.sharpness)
                                                   : at(0, 0);
}

__device__ __forceinline__ Pixel take(const Task& task, const Step& step, Pixel pixel) {
  switch (step.kind) {
    case Step::kBrightness: return Colour::enhance(0, pixel, step.amount);
    case Step::kSaturation: return Colour::enhance(Colour::luma(pixel), pixel, step.amount);
    case Step::kHue: return Colour::from_hsv(Colour::to_hsv(pixel), step.amount);
    case Step::kTable: return Colour::look_up(pixel, task.tables + step.table, 0);
    default: return Colour::look_up(pixel, task.measured + int64_t{3} * step.table, 1);
  }
}

// T has the size of the result's elements.
template <class T>
__device__ __forceinline__ void store(const Task& task, const Sweep& sweep, int32_t y, int32_t x,
                                      Pixel pixel) {
  const T* erased = nullptr;
  int64_t erased_plane = 1;
  for (int32_t i = 0; i < sweep.erasures.count; ++i) {
    const tvr_erasure& box = task.erasures[sweep.erasures.first + i];
    const int32_t row = y - box.top, column = x - box.left;
    if (row < 0 || row >= box.height || column < 0 || column >= box.width) continue;
    erased = static_cast<const T*>(box.values) + (box.per_pixel ? row * box.width + column : 0);
    erased_plane = box.per_pixel ? box.height * box.width : 1;
  }
  const View& out = task.out;
  const T* const lookup = static_cast<const T*>(task.store.lookup);
  T* const target = static_cast<T*>(out.data) + sweep.image * out.n + y * out.y + x * out.x;
  for (int32_t c = 0; c < task.out_channels; ++c) {
    const int32_t level = Colour::channel(pixel, c);
    target[c * out.c] = erased != nullptr   ? erased[c * erased_plane]
                        : lookup != nullptr ? lookup[c * task.store.lookup_pitch + level]
                                            : static_cast<T>(level);
  }
}

__global__ void __launch_bounds__(kThreads)
    augment_kernel(const __grid_constant__ Task task, int32_t first_sweep) {
  __shared__ Sweep sweep;
  __shared__ uint32_t counts[kCounts];  // or the sum of lumas, in the first
  const uint32_t blocks = task.blocks_per_sweep();
  if (threadIdx.x == 0) sweep = task.sweeps[first_sweep + blockIdx.x / blocks];
  for (int i = threadIdx.x; i < kCounts; i += kThreads) counts[i] = 0;
  __syncthreads();

  const bool measures = sweep.measure.census >= 0, sums_luma = sweep.measure.kind == TVR_CONTRAST;
  const int32_t first = blockIdx.x % blocks * kBlockPixels;
  const int32_t end = min(first + kBlockPixels, task.pixels());
  uint32_t luma = 0;
#pragma unroll 1
  for (int32_t index = first + threadIdx.x; index < end; index += kThreads) {
    uint32_t row = index;
    const int32_t x = task.by_width.split(row), y = row;
    Pixel pixel = read(task, sweep, y, x);
    for (int32_t i = 0; i < sweep.steps.count; ++i) {
      pixel = take(task, task.steps[sweep.steps.first + i], pixel);
    }
    if (sweep.to < 0) {
      visit_bits(task.store.to,
                 [&](auto bits) { store<decltype(bits)>(task, sweep, y, x, pixel); });
      continue;
    }
    buffer(task, sweep.to)[index] = pixel;
    luma += Colour::luma(pixel);
    for (int c = 0; c < 3 && measures && !sums_luma; ++c) {
      atomicAdd(&counts[c * 256 + Colour::channel(pixel, c)], 1u);
    }
  }

  if (!measures) return;
  if (sums_luma) atomicAdd(&counts[0], luma);
  __syncthreads();
  Census& census = task.censuses[sweep.measure.census];
  if (sums_luma) {
    if (threadIdx.x == 0) atomicAdd(&census.luma, static_cast<unsigned long long>(counts[0]));
    return;
  }
  for (int i = threadIdx.x; i < kCounts; i += kThreads) {
    if (counts[i] > 0) atomicAdd(&census.counts[i / 256][i % 256], counts[i]);
  }
}

// A block for each sweep. It fetches the census, and then a thread works out each channel's table.
__global__ void __launch_bounds__(kThreads)
    tabulate_kernel(const __grid_constant__ Task task, int32_t first_sweep) {
  __shared__ Census census;
  const Measure measure = task.sweeps[first_sweep + blockIdx.x].measure;
  if (measure.census < 0) return;
  const Census& taken = task.censuses[measure.census];
  for (int c = 0; c < 3; ++c) census.counts[c][threadIdx.x] = taken.counts[c][threadIdx.x];
  if (threadIdx.x == 0) census.luma = taken.luma;
  __syncthreads();
  if (const int c = threadIdx.x; c < 3) {
    tabulate(measure, census, task.pixels(), c, task.measured[int64_t{3} * measure.census + c]);
  }
}
static_assert(kThreads == 256);

}  // namespace

void clear(Census* censuses, int32_t count, void* stream) {
  cudaMemsetAsync(censuses, 0, count * sizeof(Census), static_cast<cudaStream_t>(stream));
  check_launch("augment's clearing");
}

void sweep(const Task& task, Round round, void* stream) {
  const dim3 blocks(round.count * task.blocks_per_sweep());
  start("augment", augment_kernel, {blocks, kThreads, 0, stream}, task, round.first);
}

void tabulate(const Task& task, Round round, void* stream) {
  start("augment's tables", tabulate_kernel, {dim3(round.count), kThreads, 0, stream}, task,
        round.first);
}

}  // namespace tvr::cuda::augmenter
