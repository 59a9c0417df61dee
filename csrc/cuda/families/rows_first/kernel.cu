// The path for narrow filters: a warp walks down a strip of the image, with no barrier and no
// intermediate values in memory.
//
// A thread owns a few output columns and keeps their weights in registers. It filters along each
// source row as that comes through the ring, and passes the result to the vertical filter, whose
// state is in registers too. A block is one warp, so that the compiler knows all of the bookkeeping
// to be uniform.
#include "cuda/families/rows_first/sums.cuh"
#include "cuda/families/rows_first/task.h"
#include "cuda/floating/ring.cuh"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda {
namespace {

// One of a thread's columns: a value of each output row, or a word of them.
struct Column {
  int32_t x, lane, channel;
  int32_t at;   // where its window starts in the line
  int32_t dst;  // bytes from the first slice's first
};

// A warp's part of its task.
template <int kColumns>
struct Strip {
  Band band;
  char* dst;
  Column columns[kColumns];
};

template <int kDepth, class Weight>
struct alignas(kDepth == 4 ? 16 : 8) Gather {
  Weight weights[kDepth];
};

// Columns beyond the end of a strip, a row or the job repeat the last, which spares every store a
// test. The strip starts at `first_value` of the first of `slices`, and `last_slice` ends the job.
template <class T, int kLanes, bool kConverts>
__device__ __forceinline__ Column locate_column(const RowsFirstTask& task, const Slices& slices,
                                                int dst_size, int32_t first_value,
                                                uint32_t last_slice, int q) {
  const LineShape& line = task.line;
  const RowsFirstShape& shape = task.shape;
  const int32_t pack = 1 << shape.pack_bits, in_pack = q * kLanes & (pack - 1);
  const int32_t in_strip = (q * kLanes - in_pack) * kWarp + threadIdx.x * pack;
  uint32_t slice = first_value + min(in_strip, shape.values - pack);
  const int32_t value = shape.period.split(slice), last_value = shape.row_values - pack;
  uint32_t x = (slice > last_slice ? last_value : min(value, last_value)) + in_pack;
  slice = min(slice, last_slice);
  const int32_t lane = line.lanes.split(x);
  const int32_t pixel =
      __ldg(&WindowRecord<float>::in(task.tables.columns, task.job.x.taps, x).first());
  const View& dst = task.job.dst;
  const uint32_t to =
      (x * static_cast<uint32_t>(dst.x) + lane * static_cast<uint32_t>(dst.c)) * dst_size;
  const uint32_t at = slice * line.slice_pitch.value + slices.lead(slice) +
                      (pixel - line.left) * line.pixel_pitch.value + lane * sizeof(T);
  return {static_cast<int32_t>(x), lane, kConverts ? slices.channel(slice) + lane : 0,
          static_cast<int32_t>(at), slices.dst(slice) + static_cast<int32_t>(to)};
}

// If kCareful, it leaves out the terms of weight zero. If not, it stops at the first result that is
// a NaN, and returns false.
template <class T, class Sums, int kLanes, bool kConverts, bool kCareful, int kVariant, class Strip,
          class Ring>
__device__ __forceinline__ bool walk_down(const RowsFirstTask& task, const Store& store,
                                          const Strip& strip, Ring& ring, SharedAddress line_at) {
  using Sum = typename Sums::Sum;
  constexpr RowsFirstVariant kSizes = kRowsFirstVariants[kVariant];
  constexpr int kTaps = kSizes.taps, kDepth = kSizes.depth;
  constexpr int kColumns = columns_per_thread(kSizes, sizeof(T), kLanes, kConverts),
                kValues = kColumns * kLanes;
  static_assert(kColumns <= std::extent_v<decltype(Strip::columns)>);
  const int dst_size = kConverts ? element_size(store.to) : sizeof(T);
  const int32_t pixel_pitch = uniform(task.line.pixel_pitch.value);
  const int32_t one = uniform(1);  // a product is one instruction, where a 64-bit sum is two
  const int32_t dst_row = uniform(static_cast<int32_t>(task.job.dst.y * dst_size));
  const int32_t pack_bits = uniform(task.shape.pack_bits);

  const Sums arithmetic(task.tables);
  Sum weights[kColumns][kTaps];
  SharedAddress from[kColumns];
  int32_t to[kColumns];
  Finisher<T, kConverts> finishers[kColumns];
  char* const dst = advanced(strip.dst, strip.columns[0].dst, one);
#pragma unroll
  for (int q = 0; q < kColumns; ++q) {
    const Column& column = strip.columns[q];
    const auto record = WindowRecord<Sum>::in(task.tables.columns, kTaps, column.x);
#pragma unroll
    for (int k = 0; k < kTaps; ++k) weights[q][k] = __ldg(record.weights() + k);
    from[q] = fresh(line_at + column.at);
    to[q] = fresh(column.dst - strip.columns[0].dst);
    finishers[q] = {store, column.channel};
  }

  const auto add = [](Sum weight, Sum value, Sum sum) {
    return !kCareful || takes<T>(weight) ? Sums::add(weight, value, sum) : sum;
  };
  const auto gives_up = [](const Sum(&results)[kValues]) {
    if constexpr (kCareful || std::is_integral_v<T>) {
      return false;
    } else {
      return __any_sync(~0u, has_nan(results)) != 0;
    }
  };
  const auto filter_row = [&](Sum(&sums)[kValues]) {
    const int32_t row = ring.row;
#pragma unroll
    for (int k = 0; k < kTaps; ++k) {
      const int32_t tap = fresh(row + k * pixel_pitch);
#pragma unroll
      for (int q = 0; q < kColumns; ++q) {
        const auto values = Values<T, kLanes>::read(from[q] + tap);
#pragma unroll
        for (int i = 0; i < kLanes; ++i) {
          Sum& sum = sums[q * kLanes + i];
          sum =
              add(weights[q][k], bit_cast<Sum>(values[i]), k == 0 ? arithmetic.start_along() : sum);
          if (k == kTaps - 1) sum = arithmetic.end_along(sum);
        }
      }
    }
  };
  const auto store_row = [&](int32_t y, const Sum(&results)[kValues]) {
    char* const first = advanced(dst, y, dst_row);
    const auto address = [&](int q) { return q == 0 ? first : advanced(first, to[q], one); };
    const auto in_packs = [&]<int kPack>(std::integral_constant<int, kPack>) {
      if constexpr (kPack * sizeof(T) <= 4 && kValues % kPack == 0) {
#pragma unroll
        for (int v = 0; v < kValues; v += kPack)
          store_global(address(v / kLanes), arithmetic.template pack<kPack>(results + v));
      }
    };
    constexpr bool kMayPack = !kConverts && sizeof(T) < 4 && kValues % 2 == 0;
    if constexpr (kLanes > 1) {
      in_packs(std::integral_constant<int, kLanes>{});
    } else if (kMayPack && sizeof(T) == 1 && kValues % 4 == 0 && pack_bits == 2) {
      in_packs(std::integral_constant<int, 4>{});
    } else if (kMayPack && pack_bits != 0) {
      in_packs(std::integral_constant<int, 2>{});
    } else {
      with_element_type<T, kConverts>(store, [&](auto out) {
#pragma unroll
        for (int q = 0; q < kColumns; ++q)
          store_global(address(q), arithmetic.finish(finishers[q], out, store, results[q]));
      });
    }
  };

  Sum state[kDepth][kValues] = {};
  const int32_t first = uniform(strip.band.begin), end = uniform(strip.band.end);
  if constexpr (kSizes.scatters) {
    // The band's first rows also add to outputs before it, which are only shifted out.
    ScatterStep<kDepth, Sum> step{};
    Sum sums[kValues] = {};
    for (auto& row : state) {
      for (Sum& sum : row) sum = arithmetic.start_down();
    }
#pragma unroll 1
    for (int32_t y = first - kDepth;;) {
      if (ring.done <= y) {
#pragma unroll
        for (int d = 0; d < kDepth; ++d) {
#pragma unroll
          for (int v = 0; v < kValues; ++v)
            state[d][v] = add(step.weights[d], sums[v], state[d][v]);
        }
      } else {
#pragma unroll 1
        do {  // the sums shift as they take the row, which spares the moves
          Sum results[kValues];
#pragma unroll
          for (int v = 0; v < kValues; ++v) {
            const Sum sum = take(sums[v]);
            results[v] = add(step.weights[0], sum, state[0][v]);
#pragma unroll
            for (int d = 1; d < kDepth; ++d)
              state[d - 1][v] =
                  add(step.weights[d], sum, take(state[d][v], arithmetic.start_down()));
          }
          if (y >= first) {
            if (gives_up(results)) return false;
            store_row(y, results);
          }
          if (++y == end) return true;
        } while (ring.done > y);
      }
      step = ring.template enter<decltype(step)>(task);
      filter_row(sums);
      ring.leave(step);
    }
  } else {
    SharedAddress gathers =
        uniform(shared_address(dynamic_shared()) + task.tables.steps.ring_bytes);
    wait_for_copies<ring_stages(sizeof(T)) - 2>();
    __syncwarp();
#pragma unroll 1
    for (int32_t y = first; y < end; ++y, gathers += sizeof(Gather<kDepth, Sum>)) {
      const auto shares = *shared_pointer<Gather<kDepth, Sum>>(gathers);
#pragma unroll 1
      while (ring.done <= y) {
        const auto step = ring.template enter<Step>(task);
        shift_up<1>(state);
        filter_row(state[kDepth - 1]);
        ring.leave(step);
      }
      Sum results[kValues];
#pragma unroll
      for (int d = 0; d < kDepth; ++d) {
#pragma unroll
        for (int v = 0; v < kValues; ++v)
          results[v] =
              add(shares.weights[d], state[d][v], d == 0 ? arithmetic.start_down() : results[v]);
      }
      if (gives_up(results)) return false;
      store_row(y, results);
    }
    return true;
  }
}

template <class T, class Sums, int kLanes, bool kConverts, bool kCareful>
__device__ __forceinline__ bool make_strip(const RowsFirstTask& task, const Store& store,
                                           uint32_t block) {
  constexpr int kColumns = columns_per_thread(kRowsFirstVariants[0], sizeof(T), kLanes, kConverts);
  const LineShape& line = task.line;
  const RowsFirstShape& shape = task.shape;
  const Steps& steps = task.tables.steps;
  uint64_t slice = int64_t{shape.strips.split(block)} * shape.values;
  const int32_t first_value = shape.period.split(slice);
  Strip<kColumns> strip;
  strip.band = shape.bands[block];
  if (strip.band.begin == strip.band.end) return true;

  const int dst_size = kConverts ? element_size(store.to) : sizeof(T);
  const Slices slices(task, static_cast<int32_t>(slice), line.left, sizeof(T), dst_size);
  strip.dst = slices.first_dst;
  const auto locate = [&](int q) {
    strip.columns[q] = locate_column<T, kLanes, kConverts>(
        task, slices, dst_size, first_value, line.all_slices - 1 - static_cast<int32_t>(slice), q);
  };
  locate(0);
  locate(kColumns - 1);

  // The stretch to read, from the whole pixels at the strip's two ends.
  const auto pixel_at = [&](const Column& column, int thread) {
    return __shfl_sync(~0u, column.at - column.lane * static_cast<int32_t>(sizeof(T)), thread);
  };
  const int32_t window =
      (task.job.x.taps - 1) * line.pixel_pitch.value + line.lanes.value * sizeof(T);
  const Stretch stretch{pixel_at(strip.columns[0], 0),
                        pixel_at(strip.columns[kColumns - 1], kWarp - 1) + window};
  const SharedAddress memory = shared_address(dynamic_shared());
  Ring<ring_stages(sizeof(T)), sweeps_per_row(sizeof(T)), true> ring;
  if (!steps.scatters) {
    const auto* gathers =
        reinterpret_cast<const char*>(steps.gathers + strip.band.begin * steps.depth);
    const int32_t bytes = (strip.band.end - strip.band.begin) * steps.depth * sizeof(float);
#pragma unroll 1
    for (int at = threadIdx.x * kChunk; at < bytes; at += kSweep)
      copy_async<true>(memory + steps.ring_bytes + at, gathers + at);
  }
  ring.open(task, memory, slices, stretch, strip.band);

#pragma unroll
  for (int q = 1; q < kColumns - 1; ++q) locate(q);
  bool done = false;
  with_constant<kRowsFirstVariantCount>(uniform(shape.variant), [&](auto variant) {
    done = walk_down<T, Sums, kLanes, kConverts, kCareful, variant.value>(
        task, store, strip, ring, ring.begin - (stretch.begin & -kChunk));
  });
  wait_for_copies<0>();
  return done;
}

template <class T, class Sums, class Tasks, int kLanes, bool kConverts, bool kLooksUp = false>
__global__ void __launch_bounds__(kWarp, kResidentWarps)
    rows_first_kernel(const __grid_constant__ Tasks tasks, const Store given) {
  Store store = given;
  if constexpr (!kLooksUp) {  // the code for a lookup would slow the other conversions by a quarter
    store.lookup = nullptr;
    store.lookup_pitch = 0;
  }
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<RowsFirstTask>();
  // Memory bounds float32, so there the tests of the weights are free.
  constexpr bool kCareful = std::is_same_v<T, float>;
  const bool done = make_strip<T, Sums, kLanes, kConverts, kCareful>(task, store, block);
  if constexpr (!kCareful && !std::is_integral_v<T>) {
    if (done) return;
    __syncwarp();
    make_strip<T, Sums, kLanes, kConverts, true>(task, store, uniform(block));
  }
}

template <class T, class Sums, class Tasks>
auto unconverting_kernel(const RowsFirstTask& task) {
  constexpr int kWord = Tasks::kMayConvert ? 1 : 4 / sizeof(T);
  return task.shape.words ? rows_first_kernel<T, Sums, Tasks, kWord, false>
                          : rows_first_kernel<T, Sums, Tasks, 1, false>;
}

}  // namespace

void launch_rows_first(const Work& work, const Grid& grid) {
  const auto& task = work.host->as<RowsFirstTask>();
  with_tasks(work, [&]<class Tasks>(const Tasks& tasks) {
    const auto floating = [&]<class T>(T) {
      if constexpr (Tasks::kMayConvert && std::is_same_v<T, uint8_t>) {
        if (work.store.lookup != nullptr)
          return rows_first_kernel<T, FloatSums<T>, Tasks, 1, true, true>;
      }
      return work.store.converts()
                 ? rows_first_kernel<T, FloatSums<T>, Tasks, 1, Tasks::kMayConvert>
                 : unconverting_kernel<T, FloatSums<T>, Tasks>(task);
    };
    const auto kernel = task.job.is_fixed_point()
                            ? unconverting_kernel<uint8_t, FixedSums, Tasks>(task)
                            : visit_tuned(work.store.from, floating);
    start("rows_first", kernel, geometry_of(grid, kWarp, work), tasks, work.store);
  });
}

}  // namespace tvr::cuda
