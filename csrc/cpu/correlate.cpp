// A tile's inputs are copied to a dense float32 box that stays in cache. There every tap is a fixed
// offset, so all ranks are one flat sum, made for a strip of neighbouring positions at a time. A
// strip may run on over the end of a row; what it sums in the halo is dropped.
#include "cpu/correlate.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "cpu/isa.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tvr::cpu {
namespace {

constexpr int kStrip = 64;
// Fewer multiply-adds than this do not repay waking a thread.
constexpr double kLeastShare = 400'000;

struct Tap {
  int64_t offset;
  float weight;
};

// Lanes sums a block of taps for a whole strip. Blocks are joined in float64.
template <class Lanes>
void sum_strip(const float* inputs, std::span<const Tap> taps, float* results) {
  if (taps.size() <= kBlockTaps) return Lanes::sum_block(inputs, taps, results);
  double totals[kStrip] = {};
  for (size_t first = 0; first < taps.size(); first += kBlockTaps) {
    float block[kStrip];
    Lanes::sum_block(inputs, taps.subspan(first, std::min<size_t>(kBlockTaps, taps.size() - first)),
                     block);
    for (int i = 0; i < kStrip; ++i) totals[i] += block[i];
  }
  for (int i = 0; i < kStrip; ++i) results[i] = static_cast<float>(totals[i]);
}

// The same tiling, and so the same buffers, for every tile of a job.
struct Plan {
  explicit Plan(const Correlation& correlation) : job(correlation) {
    const Zyx out = job.out_size;
    tile.z = job.taps.z > 1 ? std::min(out.z, 8) : 1;
    tile.x = std::min(out.x, job.taps.z > 1 ? 256 : (job.taps.y > 1 ? 1024 : 4096));
    tile.y = std::min(out.y, job.taps.y > 1 ? 32 : std::max(4096 / (tile.x + job.taps.x - 1), 1));
    tiles = {ceil_div(out.z, tile.z), ceil_div(out.y, tile.y), ceil_div(out.x, tile.x)};
    pitch = tile.x + job.taps.x - 1;
    plane = pitch * (tile.y + job.taps.y - 1);

    const View& kernel = job.kernel;
    taps.reserve(int64_t{job.taps.z} * job.taps.y * job.taps.x);
    for (int64_t z = 0; z < job.taps.z; ++z) {
      for (int64_t y = 0; y < job.taps.y; ++y) {
        for (int64_t x = 0; x < job.taps.x; ++x) {
          const double weight =
              load_element(job.dtype, kernel.data, z * kernel.c + y * kernel.y + x * kernel.x);
          taps.push_back({z * plane + y * pitch + x, static_cast<float>(weight)});
        }
      }
    }
  }

  int64_t tile_count() const { return int64_t{job.images} * tiles.z * tiles.y * tiles.x; }

  const Correlation& job;
  Zyx tile, tiles;
  int64_t pitch, plane;  // of the box
  std::vector<Tap> taps;
};

template <class Lanes, class T>
void run_tile(const Plan& plan, int64_t index, float* box, float* results) {
  const Correlation& job = plan.job;
  const auto take = [&](int32_t count, int32_t size) {
    return static_cast<int32_t>(std::exchange(index, index / count) % count) * size;
  };
  const int32_t left = take(plan.tiles.x, plan.tile.x), top = take(plan.tiles.y, plan.tile.y);
  const int32_t front = take(plan.tiles.z, plan.tile.z);
  const Zyx size{std::min(plan.tile.z, job.out_size.z - front),
                 std::min(plan.tile.y, job.out_size.y - top),
                 std::min(plan.tile.x, job.out_size.x - left)};
  const auto row = [&](const View& view, int64_t z, int64_t y) {
    return static_cast<T*>(view.data) + index * view.n + (front + z) * view.c + (top + y) * view.y +
           left * view.x;
  };

  const int64_t columns = size.x - 1 + job.taps.x, step = job.in.x;
  for (int64_t z = 0; z < size.z - 1 + job.taps.z; ++z) {
    for (int64_t y = 0; y < size.y - 1 + job.taps.y; ++y) {
      const T* from = row(job.in, z, y);
      float* to = box + z * plan.plane + y * plan.pitch;
      if (step == 1) {  // spelt out, so that it is vectorised
        for (int64_t x = 0; x < columns; ++x) to[x] = widen<float>(from[x]);
      } else {
        for (int64_t x = 0; x < columns; ++x) to[x] = widen<float>(from[x * step]);
      }
    }
  }
  for (int64_t z = 0; z < size.z; ++z) {
    int64_t done = 0;
    for (int64_t y = 0; y < size.y; ++y) {
      const int64_t start = y * plan.pitch;
      for (done = std::max(done, start); done < start + size.x; done += kStrip) {
        sum_strip<Lanes>(box + z * plan.plane + done, plan.taps, results + done);
      }
      T* to = row(job.out, z, y);
      for (int32_t x = 0; x < size.x; ++x) to[x] = narrow<T>(results[start + x]);
    }
  }
}

template <class Lanes>
void run_tiles(const Plan& plan, int64_t begin, int64_t end) {
  std::vector<float> box(plan.plane * (plan.tile.z - 1 + plan.job.taps.z) + kStrip);
  std::vector<float> results(plan.pitch * plan.tile.y + kStrip);
  visit_correlated(plan.job.dtype, [&](auto element) {
    for (int64_t index = begin; index < end; ++index) {
      run_tile<Lanes, decltype(element)>(plan, index, box.data(), results.data());
    }
  });
}

struct Portable {
  static void sum_block(const float* inputs, std::span<const Tap> taps, float* sums) {
    // The compiler's own vectors, which it maps to SSE or NEON. Half a strip fills their registers.
    using Vector = float __attribute__((vector_size(16)));
    for (int half = 0; half < kStrip; half += kStrip / 2) {
      Vector vectors[kStrip / 8] = {};
      for (const auto [offset, weight] : taps) {
        for (int i = 0; i < kStrip / 8; ++i) {
          Vector values;
          std::memcpy(&values, inputs + offset + half + 4 * i, sizeof values);
          vectors[i] += values * weight;
        }
      }
      std::memcpy(sums + half, vectors, sizeof vectors);
    }
  }
};

#ifdef __x86_64__
struct Avx2 {
  [[gnu::target("avx2,fma")]] static void sum_block(const float* inputs, std::span<const Tap> taps,
                                                    float* sums) {
    __m256 vectors[kStrip / 8] = {};
    for (const auto [offset, weight] : taps) {
      for (int i = 0; i < kStrip / 8; ++i) {
        const __m256 values = _mm256_loadu_ps(inputs + offset + 8 * i);
        vectors[i] = _mm256_fmadd_ps(values, _mm256_set1_ps(weight), vectors[i]);
      }
    }
    for (int i = 0; i < kStrip / 8; ++i) _mm256_storeu_ps(sums + 8 * i, vectors[i]);
  }
};

// Flattened, so that the conversions around the sums are compiled for AVX2 too.
[[gnu::target("avx2,fma"), gnu::flatten]] void run_tiles_avx2(const Plan& plan, int64_t begin,
                                                              int64_t end) {
  run_tiles<Avx2>(plan, begin, end);
}
#endif

auto choose_kernel() {
#ifdef __x86_64__
  if (use_avx2()) {
    probe::note("avx2");
    return &run_tiles_avx2;
  }
#endif
  probe::note("portable");
  return &run_tiles<Portable>;
}

}  // namespace

void correlate(const Correlation& job, const tvr_threads& threads) {
  const Plan plan(job);
  const auto kernel = choose_kernel();
  const double outputs = 1.0 * job.images * job.out_size.z * job.out_size.y * job.out_size.x;
  if (threads.count == nullptr || outputs * plan.taps.size() < 2 * kLeastShare) {
    return kernel(plan, 0, plan.tile_count());
  }

  // A parallel-for need not let exceptions through.
  std::atomic<bool> out_of_memory{false};
  auto body = [&](int64_t begin, int64_t end) noexcept {
    try {
      kernel(plan, begin, end);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  };
  probe::note("threads");
  threads.parallel_for(
      threads.pool, plan.tile_count(),
      [](int64_t begin, int64_t end, void* arg) {
        (*static_cast<decltype(body)*>(arg))(begin, end);
      },
      &body);
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace tvr::cpu
