// The vertical pass: A is 16 columns of a plane, B is a band's weights, and a step is a group.
//
// Column 2t + i of B and D stands for row t + 4i of the band, so that one store of a warp takes
// four neighbouring rows. A band's weights lie in shared memory as words, in the order
// [place / 2][limb][lane][place % 2]. KeptGroups and KeptSums each have a rule for a group's place.
#pragma once

#include "cuda/common/launch.cuh"
#include "cuda/families/banded/piece.cuh"
#include "cuda/families/banded/product.cuh"

namespace tvr::cuda::banded {

inline constexpr int kLimbBytes = kPairBytes / kLimbs;

// In a band's weights, of a lane's word of the lowest limb.
__device__ __forceinline__ uint32_t word_offset(uint32_t place, uint32_t lane) {
  return place / 2 * kPairBytes + lane * 8 + place % 2 * 4;
}

// Where the weights of one of a piece's rows go, once its BandEntry is written.
class VerticalWeights {
 public:
  __device__ __forceinline__ VerticalWeights(const BandedTask& task, uint32_t row) {
    const BandEntry& band = table_at<BandEntry>(task.tables.bands)[row / kBandRows];
    const uint32_t g = row % 4 * 2 + row % kBandRows / 4;
    first_ = band.weights + word_offset(0, 4 * g);
    first_group_ = task.keeps_groups ? 0 : band.first_group;
    places_ = task.keeps_groups ? kKeptGroups - 1 : ~0u;
  }

  // `word` counts fours of inputs from the piece's first.
  __device__ __forceinline__ void put(uint32_t word, Limbs limbs) const {
    const SharedAddress to = first_ + word_offset((word / 4 - first_group_) & places_, word % 4);
#pragma unroll
    for (int limb = 0; limb < kLimbs; ++limb) {
      *shared_pointer<uint32_t>(to + limb * kLimbBytes) = limbs.of[limb];
    }
  }

 private:
  SharedAddress first_;
  uint32_t first_group_, places_;  // the latter as a mask
};

// Both classes below go down one slice. take() is given each group in turn. For every band that
// ends there it calls finish(band, sums), where sums() gives the band's, and moves `band` on. A
// warp that is not `busy` has no columns, and asks for no sums.
//
// As a member beside the arrays, `band` would keep nvcc 13.0 from ever finishing.

// For bands that read no more than kKeptGroups. A group's place is its number modulo that.
template <int kPlanes>
class KeptGroups {
 public:
  static constexpr bool kKeepsGroups = true;

  __device__ __forceinline__ KeptGroups() : lane_offset_(kept(word_offset(0, Lane().index))) {}

  template <class Finish>
  __device__ __forceinline__ void take(int32_t group, const Columns<kPlanes>& columns, bool busy,
                                       const BandEntry*& band, Finish finish) {
    int32_t last_group = band->last_group;
    if (busy) keep(group, columns);
#pragma unroll 1
    for (; last_group == group; ++band) {
      last_group = band[1].last_group;
      finish(*band, [&]() TVR_INLINED {
        if ((band->first_group ^ group) >= 2) return filter<0, 4>(*band);  // not in one pair
        return group & 2 ? filter<2, 2>(*band) : filter<0, 2>(*band);
      });
    }
  }

 private:
  // Each group stays in its registers: shifting them along would take several moves for each.
  __device__ __forceinline__ void keep(int32_t group, const Columns<kPlanes>& columns) {
    with_constant<kKeptGroups>(group & (kKeptGroups - 1), [&](auto place) TVR_INLINED {
#pragma unroll
      for (int i = 0; i < 2 * kPlanes; ++i) {
        kept_[i / 2][place.value][i % 2] = fresh(columns.of[i / 2][i % 2]);
      }
    });
  }

  // With the groups in kSteps places from kFirst on.
  template <int kFirst, int kSteps>
  __device__ __forceinline__ Sums<kPlanes> filter(const BandEntry& band) const {
    const SharedAddress weights = band.weights + lane_offset_ + word_offset(kFirst, 0);
    return Sums<kPlanes>::template of_products<kSteps>(
        rounding().half(), [&](int32_t (&d)[4], int plane, int limb, int step, bool two_steps) {
          const auto pair = *shared_pointer<Pack<uint32_t, 2>>(weights + word_offset(step, 0) +
                                                               limb * kLimbBytes);
          multiply_add(d, kept_[plane] + kFirst + step, pair.at,
                       limb == kLimbs - 1 ? Signed::kB : Signed::kNeither, two_steps);
        });
  }

  const uint32_t lane_offset_;
  uint32_t kept_[kPlanes][kKeptGroups][2] = {};
};

// For reductions, in which no row is read by more than two bands. A group's place counts from
// the band's first.
template <int kPlanes>
class KeptSums {
 public:
  static constexpr bool kKeepsGroups = false;

  template <class Finish>
  __device__ __forceinline__ void take(int32_t group, const Columns<kPlanes>& columns, bool busy,
                                       const BandEntry*& band, Finish finish) {
#pragma unroll 1
    for (;; ++band) {
      if (busy) add(current_, band[0], group, columns);
      if (band->last_group != group) break;
      finish(*band, [&]() TVR_INLINED { return current_; });
      current_ = next_;
      next_ = start();
    }
    if (busy) add(next_, band[1], group, columns);
  }

 private:
  static __device__ __forceinline__ Sums<kPlanes> start() {
    return Sums<kPlanes>::all(rounding().half());
  }

  static __device__ __forceinline__ void add(Sums<kPlanes>& sums, const BandEntry& band,
                                             int32_t group, const Columns<kPlanes>& columns) {
    if (group < band.first_group) return;
    const SharedAddress weights =
        band.weights + word_offset(group - band.first_group, Lane().index);
    sums = Sums<kPlanes>::template of_products<1>(
        sums, [&](int32_t (&d)[4], int plane, int limb, int, bool two_steps) {
          multiply_add(d, columns.of + plane, shared_pointer<uint32_t>(weights + limb * kLimbBytes),
                       limb == kLimbs - 1 ? Signed::kB : Signed::kNeither, two_steps);
        });
  }

  Sums<kPlanes> current_ = start(), next_ = start();
};

}  // namespace tvr::cuda::banded
