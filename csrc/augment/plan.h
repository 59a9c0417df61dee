// Cuts each image's operations into sweeps, which both back ends run. docs/internals/augmenting.md
// tells how they work together.
#pragma once

#include <span>
#include <vector>

#include "core/job.h"

namespace tvr::augment {

// A validated call of tvr_augment.
struct Batch {
  Device device;
  View in, out;
  int32_t images, height, width, out_channels;  // `in.c` is 0 for one channel
  Store store;                                  // a lookup, or nothing
  bool lookup_on_host;
  std::span<const tvr_operation> operations;
  std::span<const int32_t> counts;
  std::span<const tvr_erasure> erasures;
};

// Red is the low byte, and the top one is zero.
using Pixel = int32_t;

// An image between two sweeps.
struct Buffer {
  Pixel* pixels;
  int32_t height, width, pitch;
};

struct Range {
  int32_t first, count;
};

// Pillow has three ways to find the inputs of an affine map, and each rounds differently.
struct Warp {
  enum Method : int32_t {
    kIndexed,     // nearest, if rows and columns stay apart: a running sum along each
    kFixedPoint,  // any other nearest
    kFiltered,
  } method;
  Pixel fill;
  int32_t indices;        // where the plan's start: one for each column, then one for each row
  int32_t fixed[6];       // the matrix for the centres of pixels, with 16 bits of fraction
  int8_t x_taps, y_taps;  // 2 or 4; or 1 along an axis on which centres land on centres
  double matrix[6];
};

// A function of one pixel.
struct Step {
  enum Kind : int32_t { kBrightness, kSaturation, kHue, kTable, kMeasuredTable } kind;
  float amount;
  int32_t table;  // among the plan's, or that of a census
};

// An operation whose table depends on the whole image, of which the sweep before it takes a census.
struct Measure {
  tvr_operation_kind kind;
  float amount;
  int32_t census;  // its number in the batch; -1 for no operation
};

// One pass over one image. It reads each pixel, takes it through its steps, and writes it.
struct Sweep {
  int32_t image, round;  // `round` counts the image's earlier sweeps
  enum Read : int32_t { kInput, kBuffer, kWarp, kSharpen } read;
  // An image has at most two buffers, which have consecutive numbers. The last `to` is -1.
  int32_t from, to;
  float sharpness;
  Range steps, erasures;
  Measure measure;
  Warp warp;
};

struct alignas(4) Table {
  uint8_t entries[256];
};

struct Plan {
  explicit Plan(const Batch& batch);

  std::vector<Sweep> sweeps;  // image by image
  std::vector<Step> steps;
  std::vector<Table> tables;
  std::vector<int16_t> indices;  // -1 for outside
  int32_t buffers = 0, censuses = 0;
};

}  // namespace tvr::augment
