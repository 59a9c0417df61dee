// The path for narrow filters: a warp walks down a strip of the image, with no barrier and no
// intermediate values in memory.
//
// A thread owns a few output columns and keeps their weights in registers. It filters along each
// source row as that comes through the ring, and passes the result to the vertical filter, whose
// state is in registers too. A block is one warp, so that the compiler knows all of the bookkeeping
// to be uniform.
#include "cuda/families/rows_first/along.cuh"
#include "cuda/families/rows_first/store.cuh"
#include "cuda/families/rows_first/sums.cuh"

namespace tvr::cuda {
namespace {

using namespace rows_first;

template <int kDepth, class Weight>
struct alignas(kDepth == 4 ? 16 : 8) Gather {
  Weight weights[kDepth];
};

// If kCareful, it leaves out the terms of weight zero. If not, it stops at the first result that is
// a NaN, and returns false.
template <class T, class Sums, int kLanes, bool kConverts, bool kCareful, int kVariant, class Strip,
          class Ring>
__device__ __forceinline__ bool walk_down(const RowsFirstTask& task, const Store& store,
                                          const Strip& strip, Ring& ring, SharedAddress line_at) {
  using Sum = typename Sums::Sum;
  constexpr RowsFirstVariant kSizes = kRowsFirstVariants[kVariant];
  using Mine = Columns<T, kLanes, columns_per_thread(kSizes, sizeof(T), kLanes, kConverts)>;
  constexpr int kDepth = kSizes.depth, kValues = Mine::kValues;
  static_assert(Mine::kColumns <= std::extent_v<decltype(Strip::columns)>);
  const Mine columns{Mine::kTriples ? uniform(strip.values) : 0};
  const Sums arithmetic(task.tables);
  const RowStore<Mine, Sums, kConverts> store_row(task, store, strip, columns, arithmetic);
  const RowFilter<Mine, Sums, kSizes.taps, kCareful> filter_row(task, strip, columns, arithmetic,
                                                                line_at);
  const auto add = [](Sum weight, Sum value, Sum sum) {
    return add_term<T, Sums, kCareful>(weight, value, sum);
  };
  const auto gives_up = [](const Sum(&results)[kValues]) {
    if constexpr (kCareful || std::is_integral_v<T>) {
      return false;
    } else {
      return __any_sync(~0u, has_nan(results)) != 0;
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
      filter_row(ring.row, sums);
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
        filter_row(ring.row, state[kDepth - 1]);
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

// For a task whose variant is in [kFirst, kEnd).
template <class T, class Sums, int kLanes, bool kConverts, bool kCareful, int kFirst, int kEnd>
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
  strip.values = shape.period.value > shape.row_values
                     ? min(shape.values, shape.row_values - first_value)
                     : shape.values;
  const auto locate = [&](int q) {
    strip.columns[q] = locate_column<T, kLanes, kConverts, (kEnd > kFirstOfTriples)>(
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
  with_constant<kEnd, kFirst>(uniform(shape.variant), [&](auto variant) {
    done =
        walk_down<T, Sums, variant.value >= kFirstOfTriples ? 3 : kLanes, kConverts, kCareful,
                  variant.value>(task, store, strip, ring, ring.begin - (stretch.begin & -kChunk));
  });
  wait_for_copies<0>();
  return done;
}

// A batch needs all variants in one kernel. A lone task has those from kFirstOfBytes on in another,
// because together they would leave the rest fewer registers.
template <class T, class Sums, class Tasks, int kLanes, bool kConverts, bool kLooksUp = false,
          int kFirst = 0>
__global__ void __launch_bounds__(kWarp, kResidentWarps)
    rows_first_kernel(const __grid_constant__ Tasks tasks, const Store given) {
  Store store = given;
  if constexpr (!kLooksUp) {  // one loop with both ways of converting would be too long
    store.lookup = nullptr;
    store.lookup_pitch = 0;
  } else if (store.lookup == nullptr) {
    __builtin_unreachable();
  }
  uint32_t block = blockIdx.x;
  const auto& task = tasks.find(block).template as<RowsFirstTask>();
  // Memory bounds float32, so there the tests of the weights are free.
  constexpr bool kCareful = std::is_same_v<T, float>;
  constexpr bool kTakesTriples = std::is_same_v<Sums, FloatSums<uint8_t>> && kLanes == 1;
  constexpr int kAll = kTakesTriples ? kRowsFirstVariantCount : variant_count(sizeof(T));
  constexpr int kEnd = std::is_same_v<Tasks, OneTask> && kFirst == 0 ? kFirstOfBytes : kAll;
  const bool done =
      make_strip<T, Sums, kLanes, kConverts, kCareful, kFirst, kEnd>(task, store, block);
  if constexpr (!kCareful && !std::is_integral_v<T>) {
    if (done) return;
    __syncwarp();
    make_strip<T, Sums, kLanes, kConverts, true, kFirst, kEnd>(task, store, uniform(block));
  }
}

template <class T, class Sums, class Tasks, int kFirst = 0>
auto unconverting_kernel(const RowsFirstTask& task) {
  if constexpr (std::is_same_v<Tasks, OneTask> && sizeof(T) == 1 && kFirst == 0) {
    if (task.shape.variant >= kFirstOfBytes)
      return unconverting_kernel<T, Sums, Tasks, kFirstOfBytes>(task);
  }
  constexpr int kWord = Tasks::kMayConvert ? 1 : 4 / sizeof(T);
  return task.shape.words ? rows_first_kernel<T, Sums, Tasks, kWord, false, false, kFirst>
                          : rows_first_kernel<T, Sums, Tasks, 1, false, false, kFirst>;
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
