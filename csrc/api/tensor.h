// Checks a tvr_tensor, or throws an Error that names the argument at fault.
#pragma once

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

enum class Pixels { kRequired, kIgnored };

int32_t check_extent(int64_t extent, const char* what, Name name);
void check_bytes(std::initializer_list<int64_t> factors, Name name);
Tensor check_tensor(const tvr_tensor& tensor, Name name, Pixels pixels = Pixels::kRequired);

// Checks the volume that `tensor`, already checked, is the first plane of. Returns the stride
// between its planes, in elements.
int64_t check_planes(const tvr_tensor& tensor, int64_t planes, int64_t stride, Name name,
                     Pixels pixels);

}  // namespace tvr
