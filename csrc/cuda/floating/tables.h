// The formats of the floating weight tables. tables.cuh writes them.
//
// Float32 sums go by rising index: along the rows first where sums_along_rows_first(), and
// otherwise down the columns first. Every kernel keeps to that, so a pixel has the same bits
// whether it is made alone, cropped, in a batch or in another memory format. The exception is a
// window so large that some layouts leave it to the block_per_output kernel.
//
// For a fixed-point job the rows_first kernel has the same tables, with an int32 for each float.
#pragma once

#include "core/weights.h"
#include "cuda/task.h"

namespace tvr::cuda {

// Over a wide window, float32's rounding errors would outgrow the promise. Down a column it is
// summed in blocks of kSumBlock rows, counted from the start of the box, and then block by block.
// Along a row the sum is compensated, if rows come second.
inline constexpr int kSumBlock = 32;
TVR_HD bool is_wide(const Axis& axis) {
  return axis.transposed ? axis.taps > 2 * kSumBlock : axis.support > kSumBlock;
}

// The streaming kernels read an unsigned integer's bits as a subnormal float, which saves
// converting it. That is its value times 2^-149. These factors on the weights make up the
// difference exactly.
inline constexpr float kFirstGain = 0x1p126f, kSecondGain = 0x1p23f;

// Float32 sums of float32 values take a mean as Mean does, and every one of them ends with a
// top-up. Where none is due it is too small to change a bit: zero would turn an infinity into a
// NaN. Float64 sums leave a mean's weights at 1, and end by dividing.
inline float top_up_for(const Axis& axis, const Store& store) {
  const float due = store.from == TVR_FLOAT32 ? Mean<float>::of(axis).top_up() : 0;
  return due > 0 ? due : std::numeric_limits<float>::min();
}

struct TopUps {
  float x, y;
};

// What turns the raw weights of a forward output into those that sums in Real use. A mean's come so
// close to Mean::weight() that they round to it.
template <class Real>
TVR_HD double reciprocal_of(const Axis& axis, double total, float top_up) {
  if (std::is_same_v<Real, double>) return is_mean(axis) ? 1 : 1 / total;
  return 1 / (total * (1.0 + top_up));
}

// ---- Windows: either axis ----
//
// An output's record is its first input, in a slot of a weight's size, then `taps` weights. It is
// padded to an odd number of slots, so that neighbouring threads read different banks.

TVR_HD int64_t window_slots(int32_t taps) { return (int64_t{taps} + 1) | 1; }

// ---- Steps: the way of a streaming kernel down the rows ----
//
// A step takes in one source row. Steps follow the source row by row; or, where windows leave gaps
// or overlap too much, each output lists its own `taps` rows. The filter keeps `depth` values for
// each column, which is its diameter whatever the ratio:
//
//   scattering   The sums of the outputs under way. A step has its row's weight in each.
//   gathering    The latest rows. An output has a weight for each of them, in `gathers`.
//
// Steps go in stages, which are copied to shared memory together with their rows:
//
//   Fetch, kStageRows x (Step, weights)   in the table, and then in shared memory the rows

inline constexpr int kStageRows = 4, kMaxDepth = 6;

// The rows of a later stage, which it is time to start copying: their offsets, in chunks.
struct alignas(16) Fetch {
  int32_t rows[kStageRows];
};

struct alignas(8) Step {
  int32_t done;      // outputs that are complete after this step
  int32_t next_row;  // where the following step's row lies in the ring of stages
};

TVR_HD constexpr int step_bytes(bool scatters, int depth) {
  return scatters ? (depth <= 2 ? 16 : 32) : sizeof(Step);
}
TVR_HD constexpr int stage_record_bytes(bool scatters, int depth) {
  return sizeof(Fetch) + kStageRows * step_bytes(scatters, depth);
}

struct alignas(8) Reach {
  int32_t first_stage, last_row;  // the row as in a Fetch
};

struct Steps {
  char* stages;    // with `ring_stages` spare ones before the first, and as many after the last
  Reach* reaches;  // for each output
  float* gathers;
  int32_t top, count;  // the first source row, and the steps in all
  int32_t row_bytes;   // the source's stride
  int32_t pitch;       // of a row in shared memory
  int32_t stage_bytes, ring_bytes;
  Divisor ring_stages;
  int16_t depth;
  bool scatters, listed;

  TVR_HD int32_t record_bytes() const { return stage_record_bytes(scatters, depth); }
  TVR_HD int64_t stages_in_table() const {
    return ceil_div(count, kStageRows) + 2 * ring_stages.value;
  }
};

// ---- Cells: the columns_first kernel's columns in shared memory ----
//
// Windows start a fractional stride apart, so threads that each read one would collide in the
// banks. The pixels between two starts are therefore a cell, and cells lie a whole `pitch` of slots
// apart, with zeros in the slots left over. The map only has to rise; how well it fits decides the
// speed.

struct Cells {
  int64_t origin, stride;  // in units of 2^-32 pixels; `origin` is not positive
  double inverse;          // of `stride`
  Divisor pitch;

  TVR_HD int32_t first_pixel(int32_t cell) const {
    return static_cast<int32_t>((origin + cell * stride) >> 32);
  }
  TVR_HD int32_t slot_of(int32_t pixel) const {
    auto cell =
        static_cast<int32_t>(static_cast<double>((int64_t{pixel} << 32) - origin) * inverse);
    cell += first_pixel(cell + 1) <= pixel;
    return cell * pitch.value + pixel - first_pixel(cell);
  }
  // Or -1 for a slot left over.
  TVR_HD int32_t pixel_in(uint32_t slot) const {
    const int32_t within = pitch.split(slot), pixel = first_pixel(slot) + within;
    return pixel < first_pixel(slot + 1) ? pixel : -1;
  }
};

// An output's window, as fours of slots.
struct alignas(8) CellWindow {
  int32_t first_slot, quads;
};

struct alignas(16) Quad {
  float at[4];
};

struct CellTables {
  Cells cells;
  int32_t quads;    // no window has more
  int32_t pixels;   // that are read; cells count them from the first
  int32_t* slots;   // for each of those
  int32_t* firsts;  // each output's first pixel
  CellWindow* windows;
  Quad* weights;  // [quads][outputs]
};

// ---- All of a task's tables ----

enum class TableFormat : uint8_t {
  kNone,
  kFloats,        // windows on both axes
  kDoubles,       // likewise
  kRowsFirst,     // steps, and windows along the rows
  kColumnsFirst,  // steps and cells
};

struct Tables {
  TableFormat format;
  bool gains;
  bool volume;    // the task is a VolumeTask, and has a depth
  char* columns;  // windows
  union {
    char* rows;  // windows
    Steps steps;
  };
  double* y_totals;  // Axis::total of each forward output; only where needs_totals()
  double* x_totals;
  union {
    TopUps top_ups;
    int32_t* bits;  // for a fixed-point job, the fractional ones along the rows and down them
  };
};

// What the tasks of the floating families start with.
struct FloatTask {
  Job job;
  Tables tables;
};

// And those of the families that take volumes. For an image the rest is zero.
struct VolumeTask : FloatTask {
  Depth depth;
  char* planes;  // windows
  double* z_totals;
  float z_top_up;
};

void write_float_tables(const Work& work);

// A forward filter: the usual axis, for which the writers have short code.
TVR_HD bool is_forward_filter(const Axis& axis) { return !axis.transposed && !axis.picks(); }

// The gradient of any resize but a copy or a match.
TVR_HD bool is_usual_gradient(const Axis& axis) {
  return axis.transposed && axis.sampler != Sampler::kCopy &&
         axis.arithmetic == Arithmetic::kFloat && axis.rounding == TVR_FLOOR;
}

TVR_HD bool needs_totals(const Axis& axis) { return axis.transposed && axis.antialias; }

}  // namespace tvr::cuda
