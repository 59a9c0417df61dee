// What a back end is asked to do. Everything here has been validated.
#pragma once

#include <cstdint>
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
// Strides are positive, and in elements.
struct View {
  void* data;
  int64_t n, c, y, x;
};

// Images of one size.
struct Job {
  View src, dst;
  int32_t images, channels;
  Axis y, x;
  Pass first_pass = Pass::kHorizontal;  // if is_fixed_point(); else the back end chooses
  bool owns_gaps = false;               // see TVR_JOB_OWNS_GAPS

  // Whether it takes the integer passes of fixed_point.h. The source is then uint8.
  bool is_fixed_point() const {
    return y.arithmetic != Arithmetic::kFloat && !y.transposed && !(y.picks() && x.picks());
  }
};

struct Request {
  Device device;
  Store store;  // `from` is the dtype of every source and `to` that of every destination
  std::vector<Job> jobs;
  bool lookup_on_host = true;  // as `mean` and `std` always are; else it lies with the pixels

  // Whether the job only moves values. Its result then keeps every bit, NaN payloads included.
  bool moves_bits(const Job& job) const {
    return job.y.picks() && job.x.picks() && !store.converts();
  }
};

}  // namespace tvr
