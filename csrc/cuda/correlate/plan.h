// How the GPU shares out a correlation. Plain C++, so that it is tested without a GPU.
//
// A block makes one tile of the output. It copies the tile's inputs and the kernel to shared memory
// as float32, in several passes if they do not fit at once. A thread keeps kThreadRows rows of one
// quad (four neighbouring outputs) in registers, and adds the kernel to them patch by patch.
//
// Folding: a kernel of one row would leave a thread's rows with no inputs in common. But cut both
// signal and kernel into lines of `fold` values, and the same sum is a 2-D correlation whose
// kernel has a short last line. In shared memory that changes nothing but the step between rows.
#pragma once

#include "core/correlation.h"
#include "cuda/common/divisor.h"

namespace tvr::cuda {

inline constexpr int kCorrelateThreads = 128;
inline constexpr int kCorrelateResidents = 4;  // blocks on a multiprocessor, at least
inline constexpr int kThreadRows = 6;
inline constexpr int kPatchWidth = 8;

// A box whose positions are numbered with x fastest.
struct Box {
  Divisor z, y, x;

  Box() = default;
  explicit Box(Zyx size) : z(Divisor::of(size.z)), y(Divisor::of(size.y)), x(Divisor::of(size.x)) {}
  TVR_HD Zyx size() const { return {z.value, y.value, x.value}; }
  TVR_HD int32_t plane() const { return y.value * x.value; }
  TVR_HD int32_t count() const { return z.value * plane(); }

  // Returns the position, and leaves the count of whole boxes in `number`.
  TVR_HD Zyx take(uint32_t& number) const {
    const int32_t column = x.split(number), row = y.split(number);
    return {z.split(number), row, column};
  }
};

struct CorrelatePlan {
  Box threads;           // of a block; at most one warp along x
  int32_t fold;          // 0, or 4 * threads.x; then threads.y lie along a row, threads.z across
  Zyx tile;              // the outputs of a block
  Box tiles;             // of one image
  Zyx pass;              // the taps staged at once
  Box inputs;            // the quads staged in a pass
  Box weights;           // the floats staged in a pass, with rows padded to whole quads
  int32_t shared_bytes;  // for those two
  int32_t resident_blocks = 0;  // on the whole GPU; set at the launch
};

// Room for threads to swap results, five floats each, and the rest of what every card grants.
inline constexpr int kSwapFloats = 5 * kCorrelateThreads;
inline constexpr int kMaxStagedBytes = (48 << 10) - 4 * kSwapFloats;

// Exported for the tests, like core/probe.h.
TVR_API CorrelatePlan plan_correlation(Zyx out_size, Zyx taps);

// Enqueues the work.
void correlate(const Correlation& job, void* stream);

// The part of that which needs nvcc.
void launch_correlation(const Correlation& job, const CorrelatePlan& plan, uint32_t blocks,
                        void* stream);

}  // namespace tvr::cuda
