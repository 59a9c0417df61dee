// The steps of plan.cpp that have files of their own. Each fills in more of a task.
#pragma once

#include <optional>

#include "cuda/families/banded/task.h"

namespace tvr::cuda::banded {

// Cuts the job into the widest even strips that fit the task's block, with tiles of `columns`, and
// into the tallest sections. False if none fit. `job` still has its flips.
bool cut_into_panels(const Job& job, const Store& store, int32_t columns, BandedTask& task);

// Counts the task's ticks. Returns the nanoseconds that it should take, or nothing if it is too
// long to count. It is `alone` if it is the only job of its call.
std::optional<double> share_among_blocks(bool alone, BandedTask& task);

}  // namespace tvr::cuda::banded
