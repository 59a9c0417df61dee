// Every family, in order of preference. Each is defined in the plan.cpp of its folder.
#pragma once

#include "cuda/families/family.h"

namespace tvr::cuda {

#define TVR_FAMILIES(FAMILY)                                                           \
  FAMILY(kGather)         /* moves bits */                                             \
  FAMILY(kLine)           /* a few lines, with no tables */                            \
  FAMILY(kTrilinear)      /* small or sparsely read volumes, with no tables */         \
  FAMILY(kPlanesFirst)    /* volumes, and many lines */                                \
  FAMILY(kRowsFirst)      /* narrow filters: along the rows, then down in registers */ \
  FAMILY(kMma)            /* fixed point on the tensor cores */                        \
  FAMILY(kInteger)        /* fixed point for any card, strides and windows */          \
  FAMILY(kColumnsFirst)   /* wide filters: down in registers, then along the rows */   \
  FAMILY(kBlockPerOutput) /* a block per output: few outputs with huge windows */      \
  FAMILY(kTile)           /* little work in one launch, and transposed images */       \
  FAMILY(kDirect)         /* a thread per output: small jobs, gaps and odd strides */  \
  FAMILY(kGeneral)        /* the same in float64, for any dtype */

#define TVR_DECLARE(family) extern const Family family;
TVR_FAMILIES(TVR_DECLARE)
#undef TVR_DECLARE

#define TVR_ADDRESS(family) &family,
inline constexpr const Family* kFamilies[] = {TVR_FAMILIES(TVR_ADDRESS)};
#undef TVR_ADDRESS

}  // namespace tvr::cuda
