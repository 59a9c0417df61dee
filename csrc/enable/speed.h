// Whether we would win. Every threshold for an eager call on a tensor is in speed.cpp.
#pragma once

#include "enable/call.h"

namespace tvr::enable {

// About the number of values that torch's kernel blends. Our kernels are faster for each value and
// cost more to start, so they win from some amount of work on.
TVR_API double work_of(const Call& call);

bool is_small(const Call& call);

// Why a call that is not small would still not win, or kTaken.
Verdict judge_speed(const Call& call, Rival rival);

// The part of that which looks only at the sizes of lines, volumes and "area".
TVR_API bool has_good_sides(const Call& call);

// For tests and benchmarks: no call is too small or too thin, and none has too many channels.
TVR_API void allow_any_size(bool any);

}  // namespace tvr::enable
