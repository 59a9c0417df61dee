// The arguments that the preprocessing ops share.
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

}  // namespace tvr::op
