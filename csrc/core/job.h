// What a back end is asked to do. Everything here has been validated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/axis.h"
#include "core/store.h"

namespace tvr {

struct Device {
  tvr_device_type type;
  int32_t index;  // 0 on the CPU
  bool operator==(const Device&) const = default;
};

// Value (image, channel, row, column) is at data[image * n + channel * c + row * y + column * x].
// Strides are in elements, and positive, but for a destination's `c` and a constant's `n`.
struct View {
  void* data;
  int64_t n, c, y, x;

  // As an integer, because a workspace query has no pixels to point to.
  void advance(int64_t elements, tvr_dtype dtype) {
    data =
        reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(data) + elements * element_size(dtype));
  }
};

// Images of one size.
struct Job {
  View src, dst;
  int32_t images, channels;
  Axis y, x;
  Pass first_pass = Pass::kHorizontal;  // if is_fixed_point(); else the back end chooses
  bool owns_gaps = false;               // see TVR_JOB_OWNS_GAPS
  bool ties_to_even = false;            // if has_two_taps(); see halves_with_ties_to_even()
  int32_t repeats = 0;                  // see tvr_job

  // Whether it takes a library's integer passes. The source is then uint8.
  bool is_fixed_point() const {
    return y.arithmetic != Arithmetic::kFloat && !y.transposed && !(y.picks() && x.picks());
  }

  // Whether those are the passes of two_taps.h, and not of fixed_point.h.
  bool has_two_taps() const { return is_fixed_point() && y.arithmetic == Arithmetic::kOpenCv; }

  // Whether its images have one row, which they keep.
  bool is_lines() const {
    return y.in_size() == 1 && y.out_size() == 1 && y.picks() && y.pick(0) == 0;
  }

  // The elements from the corner of a plane of `dst` to one of its outputs.
  TVR_HD int64_t place(const Patches& patches, int32_t row, int32_t column) const {
    if (!patches) return row * dst.y + column * dst.x;
    return patches.rows(dst.y, x.outputs).at(row) + patches.columns(dst.x).at(column);
  }
};

// The third axis of a volume. A job's views are then those of its first plane.
struct Depth {
  Axis axis;         // never a copy, and neither cropped nor flipped
  int64_t src, dst;  // the strides between planes
};

struct Request {
  Device device;
  Store store;  // `from` is the dtype of every source and `to` that of every destination
  std::vector<Job> jobs;
  bool lookup_on_host = true;  // as `mean` and `std` always are; else it lies with the pixels
  // If not empty, this is the one pixel that every job reads. It lies in host memory.
  std::span<const std::byte> constant{};
  // If set, there is one job, of volumes, and the store neither converts nor has patches.
  std::optional<Depth> depth{};

  int32_t out_planes() const { return depth ? depth->axis.out_size() : 1; }

  // Whether each output of the job is one input value, or padding.
  bool picks(const Job& job) const {
    return job.y.picks() && job.x.picks() && (!depth || depth->axis.picks());
  }

  // Whether the job only moves values. Its result then keeps every bit, NaN payloads included.
  bool moves_bits(const Job& job) const {
    return picks(job) && !store.converts() && !store.patches;
  }
};

}  // namespace tvr
