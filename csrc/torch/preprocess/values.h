// What becomes of each resized value: its channel, its conversion, and what fills a canvas.
#pragma once

#include "torch/preprocess/call.h"

namespace tvr::op {

// A checked request that has no jobs yet, and all that it points to.
class Values {
 public:
  Values(const Preprocessing& call, const tvr_tensor& in);
  Values(const Values&) = delete;

  tvr_request request;
  tvr_dtype dtype;   // of the result
  int64_t channels;  // likewise

 private:
  void set_lookup(const Tensor& given);

  std::vector<double> mean_, std_, fill_;
  std::vector<int32_t> order_;
  std::optional<Tensor> entries_;
  tvr_tensor lookup_;
};

}  // namespace tvr::op
