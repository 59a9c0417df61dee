// The kernels of one instruction set. Each set has a folder here, and a table in isa.cpp.
#pragma once

#include "cpu/augment/kernel.h"
#include "cpu/correlate/plan.h"
#include "cpu/filter/kernels.h"
#include "cpu/fixed/kernels.h"
#include "cpu/gather/kernels.h"
#include "cpu/lookup/kernel.h"
#include "cpu/two_taps/kernel.h"

namespace tvr::cpu {

struct Isa {
  const char* name;
  FilterKernels<float> (*filter)(const Store& store);
  FilterKernels<float> (*small_filter)(const Store& store);  // the same bits, in up to 8 lanes
  FilterKernels<double> (*filter_float64)(const Store& store);
  FixedKernels fixed;
  TwoTapsKernel two_taps;
  GatherKernels gather;
  LookupKernel lookup;
  CorrelateKernel correlate;
  AugmentKernel augment;
};

// The best set that this processor has, or the one whose name a test forces.
const Isa& current_isa();

}  // namespace tvr::cpu
