// What the planner asks of a family of kernels.
#pragma once

#include <array>
#include <optional>

#include "core/strides.h"
#include "cuda/common/grid.h"
#include "cuda/runtime/runtime.h"

namespace tvr::cuda {

// Hands out workspace, or only counts it when there is none.
class Arena {
 public:
  explicit Arena(void* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

  template <class T>
  T* take(int64_t count, int64_t bytes_each = sizeof(T)) {
    const uintptr_t address = base_ + size_;
    int64_t bytes = 0;
    require(!__builtin_mul_overflow(count, bytes_each, &bytes) && bytes < kMaxBytes - size_,
            "the workspace size overflows");
    size_ += (bytes + kWorkspaceAlignment - 1) & -kWorkspaceAlignment;
    return reinterpret_cast<T*>(address);
  }

  size_t size() const { return size_; }

 private:
  const uintptr_t base_;
  int64_t size_ = 0;
};

struct Family;

// What is being planned, and for which GPU. call_for() in choose.h works out the rest.
struct Call {
  const Request& request;
  Gpu gpu;
  const Family *forced = nullptr, *banned = nullptr;  // by core/probe.h
  bool float32 = false;       // the dtypes and the store step allow float32 sums
  bool may_be_small = false;  // it has one job, and no test wants little work treated as much
  bool small = false;         // and that job is too small to pay for a launch that writes tables
  double products = 0;        // its multiply-adds, as far as they count; for such a test, infinity
};

struct Family {
  const char* name;  // as core/probe.h knows it

  // Whether it would give the promised result. Whether it is the quickest way is for choose.cpp.
  bool (*can)(const Job&, const Call&);

  // Fills in a task that is all zeros; or, if the job's strides or windows do not suit, returns
  // nothing. The job's `taps` are no more than its source has.
  std::optional<Grid> (*plan)(const Job&, const Call&, GpuShare, Task&);

  void (*launch)(const Work&, const Grid&);

  // Both null if it has none. The first gives a planned task its addresses in the workspace.
  // Neighbouring launches with the same `write` share a call of it.
  struct Tables {
    void (*place)(Task&, const Store&, Arena&);
    void (*write)(const Work&);
  } tables{};
};

// For `launch` and `tables.write`, which a build without nvcc lacks.
#ifdef TVR_CUDA_ARCHITECTURES
#define TVR_LAUNCHER(function) function
#else
#define TVR_LAUNCHER(function) nullptr
#endif

// Each is defined in the plan.cpp of its folder. direct/ has kBlockPerOutput and kGeneral too.
extern const Family kGather, kLine, kTrilinear, kPlanesFirst, kRowsFirst, kBanded, kInteger,
    kTwoTaps, kColumnsFirst, kBlockPerOutput, kTile, kDirect, kGeneral;

// In the order of their launches.
inline constexpr std::array kFamilies{
    &kGather,  &kLine,         &kTrilinear,      &kPlanesFirst, &kRowsFirst, &kBanded, &kInteger,
    &kTwoTaps, &kColumnsFirst, &kBlockPerOutput, &kTile,        &kDirect,    &kGeneral};

}  // namespace tvr::cuda
