// Turns the C API's descriptors into a Request, or throws an Error that names the argument at
// fault.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>

#include "core/job.h"

namespace tvr {

// An argument, for messages: "in", or "image 3: in".
struct Name {
  const char* text;
  int64_t image = -1;
};
std::ostream& operator<<(std::ostream& stream, const Name& name);

// A tvr_tensor that has passed every check of its own.
struct Tensor {
  Device device;
  tvr_dtype dtype;
  View view;
  int32_t images, channels, height, width;
};

int32_t check_extent(int64_t extent, const char* what, Name name);
Tensor check_tensor(const tvr_tensor& tensor, Name name);

enum class Conversion { kRefused, kAllowed };

class RequestBuilder {
 public:
  // With `count` above 1, messages give the index of the item.
  RequestBuilder(const tvr_options& options, int64_t count, Conversion conversion);

  void add(const tvr_tensor& in, const tvr_tensor& out, const tvr_axis& y = {},
           const tvr_axis& x = {});

  // For the queries that know only sizes: a job without pixels or dtype.
  void add_sizes(int32_t images, int32_t channels, int32_t src_height, int32_t src_width,
                 int32_t dst_height, int32_t dst_width);

  const Request& request() const { return request_; }

 private:
  Name name(const char* text) const;
  void set_format(const Tensor& in, const Tensor& out);
  Axis checked_axis(int32_t in_size, int32_t out_size, const tvr_axis& steps, Name name) const;

  const tvr_options options_;
  const bool indexed_;
  const Conversion conversion_;
  Request request_{};
};

}  // namespace tvr
