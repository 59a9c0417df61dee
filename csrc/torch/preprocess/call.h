// The arguments that the preprocessing ops share, and the three parts that read them.
#pragma once

#include "torch/batch.h"

// Exported programs store these. A new one goes at the end, with a default: here, in the struct
// below, and in the Python class of that name, which says what each one means.
#define TVR_PREPROCESSING                                                                      \
  "Tensor[] images, SymInt[]? size, SymInt max_size, str interpolation, bool antialias, "      \
  "SymInt[]? boxes, SymInt[]? center_crop, SymInt[]? flip, float[]? mean, float[]? std, "      \
  "ScalarType dtype, bool channels_last, str layout, str rule=\"none\", Tensor? lookup=None, " \
  "str dtype_name=\"\", SymInt[]? sizes=None, SymInt[]? canvas=None, SymInt[]? offsets=None, " \
  "float[]? fill=None, int[]? channels=None, bool scale=True, bool clips=False, "              \
  "int patch=0, int merge=1, int frames=1, SymInt pad_to=0, bool threads=True"

namespace tvr::op {

struct Preprocessing {
  std::vector<Tensor> images;
  OptionalList<int64_t> size;
  int64_t max_size;
  Text interpolation;
  bool antialias;
  OptionalList<int64_t> boxes, center_crop, flip;
  OptionalList<double> mean, std;
  torch::headeronly::ScalarType dtype;
  bool channels_last;
  Text layout, rule;
  Optional<Tensor> lookup;
  Text dtype_name;
  OptionalList<int64_t> sizes, canvas, offsets;
  OptionalList<double> fill;
  OptionalList<int64_t> channels;
  bool scale, clips;
  int64_t patch, merge, frames, pad_to;
  bool threads;
};

// ---- geometry.cpp: each image's crops, resize, flip and place on a canvas ----

// Checks those arguments and sets the jobs' axes. Returns the size that all images come out as,
// which with patches means nothing.
Sides set_geometry(const Preprocessing& call, Sources& sources);

// ---- values.cpp: each resized value's channel and conversion, and what fills a canvas ----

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

// ---- patches.cpp: a row per patch. `jobs` has one for each still or clip, with its axes set ----

// Checks the arguments about patches, and returns [rows, row] or [images, pad_to, row].
Dims patches_shape(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs);

void write_patches(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs,
                   const Tensor& out);

}  // namespace tvr::op
