// What the ops on lists of images share. Their `layout` is "CHW" or "HWC".
#pragma once

#include "core/arithmetic.h"
#include "torch/images.h"

namespace tvr::op {

// `sides`, if the C API accepts them.
Sides checked(Sides sides, const char* name);

// Calls body(i) for each image, and adds the index to its complaints.
template <class Body>
void for_each_image(size_t count, Body body) {
  for (size_t i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (const Error& error) {
      fail(error.status, "image ", i, ": ", error.what());
    }
  }
}

// What a list of tensors holds. In the last two cases it may also be one tensor that stacks them.
enum class Items { kStills, kStillsOrBatch, kClips };

// The sources of a batch, with any copies that their strides made necessary.
class Sources {
 public:
  Sources(const std::vector<Tensor>& images, const Text& layout, Items items);

  bool hwc() const { return hwc_; }
  const tvr_tensor& first() const { return jobs[0].in; }
  Place place() const { return {first().device_type, first().device_index}; }
  size_t count() const { return stacked_ ? images_[0].size(0) : jobs.size(); }

  // Gives each still of a stack a job of its own. Until then one serves all. A clip always has one.
  void spread();

  // Points the jobs at memory that the C API can address. That may take copies, so it comes after
  // all checks.
  void locate();

  std::vector<tvr_job> jobs;  // with only `in` set

 private:
  void read(const Tensor& image, tvr_tensor& in);

  const std::vector<Tensor>& images_;
  const bool hwc_, clips_, stacked_;
  std::vector<Tensor> copies_;
};

// What each image is resized to. `size` is one (height, width) for each of `count` images. Or it
// and `max_size`, which is 0 for none, are one rule for all, as in _arguments/sizes.py. Applying
// that here keeps each image's orientation out of compiled graphs.
class ResultSizes {
 public:
  ResultSizes(const Dims& size, int64_t max_size, size_t count);

  Sides of(size_t i, Sides image) const;

 private:
  const Dims& size_;
  const int64_t max_size_;
};

}  // namespace tvr::op
