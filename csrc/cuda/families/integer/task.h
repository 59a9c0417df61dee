// What the plain integer kernel is told.
#pragma once

#include "cuda/task.h"

namespace tvr::cuda {

// A few planes, rows and columns, numbered in the order in which they lie in memory.
struct Brick {
  SmallDivisor planes, rows, columns;
  bool lanes_first;

  struct Place {
    int32_t plane, y, x;
  };

  TVR_HD uint32_t count() const { return planes.value * rows.value * columns.value; }
  TVR_HD Place place(uint32_t index) const {
    const int32_t lane = lanes_first ? planes.split(index) : 0;
    const int32_t x = columns.split(index), y = rows.split(index);
    return {lane + static_cast<int32_t>(index), y, x};
  }
  TVR_HD uint32_t index(Place at) const {
    const uint32_t pixel = at.y * columns.value + at.x;
    return lanes_first ? pixel * planes.value + at.plane
                       : at.plane * rows.value * columns.value + pixel;
  }
};

struct IntegerTable {
  Window* windows;
  int32_t* weights;  // [taps][outputs]
  int32_t* bits;
};

// A block makes a brick of outputs, one to a thread. It passes through the lines that those need, a
// brick of the intermediate image at a time.
struct IntegerTask {
  Job job;  // with no flips
  IntegerTable y, x;
  Brick outputs, middle;
  int64_t all_planes;
  Divisor tiles_across, tiles_down, channels;
};

void write_integer_tables(const Work& work);
void launch_integer(const Work& work, const Grid& grid);

}  // namespace tvr::cuda
