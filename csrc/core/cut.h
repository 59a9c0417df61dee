// Jobs made from other jobs. None of this changes a bit of the result.
#pragma once

#include <vector>

#include "core/job.h"

namespace tvr {

enum class Along { kY, kX };

// The job for outputs [begin, end) along one axis, which is neither transposed nor in patches.
Job cut(Job job, const Store& store, Along along, int32_t begin, int32_t end);

// Moves the outputs beyond the resized box out of `job` and into `border`. False if that leaves
// nothing.
bool shed_border(Job& job, const Store& store, std::vector<Job>& border);

// Appends `job` in the form that back ends expect:
//  - The source ends where the box does. Kernels pad windows as far as the source goes, and need
//    not read what lies out there.
//  - Wide padding is a job of its own, which has no weights.
void append_job(const Job& job, const Store& store, std::vector<Job>& jobs);

// Appends a volume that keeps its depth, as images.
void append_planes(const Job& job, const Depth& depth, const Store& store, std::vector<Job>& jobs);

}  // namespace tvr
