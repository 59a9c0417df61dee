// Volumes and lines, in two passes through shared memory.
//
// The first blends the source rows that an output row needs, from all of its planes, as it loads
// them. Each is a term, weighted by the product of its row's and its plane's weights. The second
// filters the blended rows along their length, and a thread applies each weight to several rows.
//
// Terms are added by rising index, in blocks of kTermsPerSum, so sizes alone decide the bits. Those
// of weight zero are not read.
#include "cuda/families/planes_first/task.h"
#include "cuda/floating/finish.cuh"
#include "cuda/floating/tables.cuh"

namespace tvr::cuda {
namespace {

constexpr int kTermsPerSum = 2 * kSumBlock;

using Record = WindowRecord<float>;

template <class T>
class Block {
 public:
  __device__ __forceinline__ explicit Block(const PlanesFirstTask& task)
      : task_(task), job_(task.job), shape_(task.shape) {
    uint32_t block = blockIdx.x;
    const int32_t lanes = shape_.lanes.value;
    channel_ = min(shape_.slices.split(block) * lanes, job_.channels - lanes);
    x_ = shape_.stretches.split(block) * shape_.columns;
    columns_ = min(int32_t{shape_.columns}, job_.x.out_size() - x_);
    first_row_ = int64_t{block} * shape_.rows.value;
    const int32_t a = column(0).first(), b = column(columns_ - 1).first();  // it may be flipped
    left_ = min(a, b) & ~int32_t{shape_.left_mask};
    values_ = (listed() ? columns_ * job_.x.taps : max(a, b) - left_ + job_.x.taps) * lanes;
  }

  // Where each row is read and written, and the weights of its terms. Rows beyond the job's last
  // repeat it.
  __device__ __forceinline__ void locate_rows() const {
    const Depth& depth = task_.depth;
    const bool volume = task_.tables.volume;
    const int32_t taps = job_.y.taps;
    TVR_ROLLED
    for (uint32_t i = threadIdx.x; i < shape_.rows.value * max(depth.axis.taps, 1);
         i += kPlanesFirstThreads) {
      uint32_t tap = i;
      const int32_t row = shape_.rows.split(tap);
      auto index = static_cast<uint64_t>(min(first_row_ + row, shape_.all_rows - 1));
      const int32_t y = shape_.height.split(index), z = shape_.depth.split(index);
      const Record down = Record::in(task_.tables.rows, taps, y);
      const Record deep = Record::in(task_.planes, depth.axis.taps, z);
      const float share = volume ? deep.weights()[tap] : 1;
      if (tap == 0) {
        const int64_t channel = channel_ + shape_.planes.split(index);
        const auto image = static_cast<int64_t>(index);
        const int64_t from = image * job_.src.n + channel * job_.src.c + down.first() * job_.src.y +
                             (volume ? deep.first() * depth.src : 0);
        const int64_t to =
            image * job_.dst.n + channel * job_.dst.c + z * depth.dst + y * job_.dst.y;
        rows()[row] = {static_cast<const char*>(job_.src.data) + from * kSize,
                       static_cast<char*>(job_.dst.data) + to * kSize};
      }
      if (by_planes()) weights(row / 4)[shape_.terms + tap].at[row % 4] = share;
      const float factor = by_planes() && share != 0 ? 1 : share;
      Quad* terms = weights(row / 4) + tap * taps;
#pragma unroll 2
      for (int32_t k = 0; k < taps; ++k) terms[k].at[row % 4] = factor * down.weights()[k];
    }
  }

  // The first pass. A thread takes kLoads runs of kRun values, in the rows of a quad.
  template <int kLoads, int kRun>
  __device__ __forceinline__ void blend() const {
    const uint32_t readers = shape_.readers.value;
    const int32_t terms_per_sum = by_planes() ? 2 : kTermsPerSum;
    TVR_ROLLED
    for (uint32_t i = threadIdx.x; i < shape_.rows.value / 4 * readers; i += kPlanesFirstThreads) {
      uint32_t quad = i;
      const uint32_t first = shape_.readers.split(quad) * kRun;
      if (first >= values_) continue;
      int64_t offsets[kLoads];
#pragma unroll
      for (int load = 0; load < kLoads; ++load) {
        offsets[load] = source_offset<kRun>(min(first + load * readers, values_ - 1));
      }
      Walk walk{};
      TVR_ROLLED
      for (int32_t term = 0; term < shape_.terms; term += terms_per_sum) {
        Quad sums[kLoads][kRun] = {};
        const int32_t end = min(term + terms_per_sum, int32_t{shape_.terms});
        add_terms(quad, term, end, offsets, walk, sums);
        const Quad share = by_planes() ? weights(quad)[shape_.terms + term / 2] : Quad{1, 1, 1, 1};
#pragma unroll
        for (int load = 0; load < kLoads; ++load) {
          const uint32_t value = first + load * readers;
          if (value < values_)
            keep(sums[load], share, term > 0, end == shape_.terms, slots(quad) + slot_for(value));
        }
      }
    }
  }

  // The second. A thread takes kPack neighbouring outputs, in kThreadQuads quads.
  template <int kPack>
  __device__ __forceinline__ void filter() const {
    const uint32_t lanes = shape_.lanes.value, taps = job_.x.taps;
    const bool to_planes = kPack == 1 && shape_.to_planes;
    const uint32_t items =
        shape_.rows.value / (4 * kThreadQuads) * shape_.writers.value * (to_planes ? lanes : 1);
    TVR_ROLLED
    for (uint32_t i = threadIdx.x; i < items; i += kPlanesFirstThreads) {
      uint32_t group = i;
      uint32_t first = shape_.writers.split(group) * kPack;
      if (to_planes) first = first * lanes + shape_.lanes.split(group);
      if (first >= columns_ * lanes) continue;
      const float* weights[kPack];
      uint32_t starts[kPack];
      int64_t offset = 0;
#pragma unroll
      for (int p = 0; p < kPack; ++p) {
        uint32_t x = first + p;
        const int32_t lane = shape_.lanes.split(x);
        const Record record = column(x);
        weights[p] = record.weights();
        starts[p] = (listed() ? x * taps : record.first() - left_) * lanes + lane;
        if (p == 0) offset = ((x_ + x) * job_.dst.x + lane * job_.dst.c) * kSize;
      }
      float sums[4 * kThreadQuads][kPack] = {};
      const Quad* blended = slots(group * kThreadQuads);
#pragma unroll 2
      for (uint32_t k = 0; k < taps; ++k) {
#pragma unroll
        for (int p = 0; p < kPack; ++p) {
          const float weight = __ldg(weights[p] + k);
#pragma unroll
          for (int q = 0; q < kThreadQuads; ++q) {
            const Quad four = blended[q * shape_.slots + slot_for(starts[p] + k * lanes)];
#pragma unroll
            for (int r = 0; r < 4; ++r) {
              float& sum = sums[4 * q + r][p];
              if (takes<T>(weight)) sum = fmaf(weight, four.at[r], sum);
            }
          }
        }
      }
#pragma unroll
      for (int r = 0; r < 4 * kThreadQuads; ++r) {
        char* to = rows()[group * 4 * kThreadQuads + r].to + offset;
        if constexpr (kPack == 1) {
          store_global(to, round_to<T>(topped_up<T>(sums[r][0], task_.tables.top_ups.x)));
        } else {
          store_global(to, round_and_pack<T, kPack>(sums[r]));
        }
      }
    }
  }

 private:
  static constexpr int64_t kSize = sizeof(T);

  // The way through a row's terms.
  struct Walk {
    int64_t offset;  // in bytes
    int32_t tap;     // down the plane
  };

  __device__ __forceinline__ bool listed() const { return shape_.reading == Reading::kListed; }
  __device__ __forceinline__ bool by_planes() const {
    return std::is_same_v<T, float> && shape_.by_planes();
  }
  __device__ __forceinline__ Record column(int32_t x) const {
    return Record::in(task_.tables.columns, job_.x.taps, x_ + x);
  }

  // Shared memory holds these three, in this order.
  __device__ __forceinline__ RowAddresses* rows() const {
    return reinterpret_cast<RowAddresses*>(dynamic_shared());
  }
  __device__ __forceinline__ Quad* weights(uint32_t quad) const {
    return reinterpret_cast<Quad*>(rows() + shape_.rows.value) + quad * shape_.weights;
  }
  __device__ __forceinline__ Quad* slots(uint32_t quad) const {
    return weights(shape_.rows.value / 4) + quad * shape_.slots;
  }

  // Of one of the stretch's values in a source row, in bytes.
  template <int kRun>
  __device__ __forceinline__ int64_t source_offset(uint32_t value) const {
    const int32_t lane = shape_.lanes.split(value);
    const uint32_t taps = job_.x.taps;
    const int32_t pixel =
        kRun == 1 && listed() ? column(value / taps).first() + value % taps : left_ + value;
    return (pixel * job_.src.x + lane * job_.src.c) * kSize;
  }

  // Terms [first, end).
  template <int kLoads, int kRun>
  __device__ __forceinline__ void add_terms(uint32_t quad, int32_t first, int32_t end,
                                            const int64_t (&offsets)[kLoads], Walk& walk,
                                            Quad (&sums)[kLoads][kRun]) const {
    using Run = Pack<T, kRun>;
    const int32_t taps = job_.y.taps;
    const int64_t to_next_plane = task_.depth.src - (taps - 1) * job_.src.y;
    const char* from[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) from[r] = rows()[4 * quad + r].from;
    TVR_ROLLED
    for (int32_t term = first; term < end; ++term) {
      const Quad weight = weights(quad)[term];
      Run runs[4][kLoads] = {};
#pragma unroll
      for (int load = 0; load < kLoads; ++load) {
        const int64_t offset = walk.offset + offsets[load];
#pragma unroll
        for (int r = 0; r < 4; ++r) {
          if (weight.at[r] != 0) runs[r][load] = load_global<Run>(from[r] + offset);
        }
      }
#pragma unroll
      for (int i = 0; i < 4 * kLoads * kRun; ++i) {
        const int r = i / (kLoads * kRun), load = i / kRun % kLoads;
        float& sum = sums[load][i % kRun].at[r];
        sum = fmaf(weight.at[r], widen<float>(runs[r][load].at[i % kRun]), sum);
      }
      const bool last = ++walk.tap == taps;
      walk = {walk.offset + (last ? to_next_plane : job_.src.y) * kSize, last ? 0 : walk.tap};
    }
  }

  // A run lies between two of the slots that are left out.
  template <int kRun>
  __device__ __forceinline__ void keep(Quad (&sums)[kRun], Quad share, bool add, bool last,
                                       Quad* slots) const {
    const auto update = [&](auto f) {
#pragma unroll
      for (int i = 0; i < 4 * kRun; ++i)
        sums[i / 4].at[i % 4] = f(sums[i / 4].at[i % 4], i / 4, i % 4);
    };
    if (add) {
      update([&](float sum, int run, int r) { return fmaf(share.at[r], sum, slots[run].at[r]); });
    } else if (by_planes()) {
      update([&](float sum, int, int r) { return fmaf(share.at[r], sum, 0); });
    }
    if (last && (is_mean(task_.depth.axis) || is_mean(job_.y))) {
      update([&](float sum, int, int) {
        return topped_up<T>(topped_up<T>(sum, task_.tables.top_ups.y), task_.z_top_up);
      });
    }
#pragma unroll
    for (int i = 0; i < kRun; ++i) slots[i] = sums[i];
  }

  const PlanesFirstTask& task_;
  const Job& job_;
  const PlanesFirstShape& shape_;
  int64_t first_row_;
  int32_t channel_, x_, columns_;
  int32_t left_;     // the first source pixel
  uint32_t values_;  // in a blended row
};

template <class T>
__global__ void __launch_bounds__(kPlanesFirstThreads, 6)
    planes_first_kernel(const __grid_constant__ PlanesFirstTask task) {
  const PlanesFirstShape& shape = task.shape;
  prefetch_share(task.job.src.data, blockIdx.x, shape.prefetch_bytes);
  const Block<T> block(task);
  block.locate_rows();
  __syncthreads();
  if (shape.reading == Reading::kVectors) {
    block.template blend<1, vector_length(sizeof(T))>();
  } else {
    block.template blend<kThreadElements, 1>();
  }
  __syncthreads();
  if (sizeof(T) < 4 && shape.packs) {
    block.template filter<4 / sizeof(T)>();
  } else {
    block.template filter<1>();
  }
}

}  // namespace

void launch_planes_first(const Work& work, const Grid& grid) {
  const auto kernel =
      visit_tuned(work.store.from, []<class T>(T) { return planes_first_kernel<T>; });
  start("planes_first", kernel, geometry_of(grid, kPlanesFirstThreads, work),
        work.host->as<PlanesFirstTask>());
}

}  // namespace tvr::cuda
