// Which route takes a job, and in what parts.
#pragma once

#include <vector>

#include "cpu/part.h"

namespace tvr::cpu {

// Each is a folder, with a class that holds one thread's tables and buffers. That is prepared with
// a part, which must outlive the runs that follow, and then runs its tiles. Those had best have a
// multiple of its band_rows().
enum class Route { kGather, kFilter, kFilterFloat64, kFixed, kTwoTaps, kPlain };

struct RoutedPart : Part {
  Route route;
};

std::vector<RoutedPart> route_jobs(const Request& request);

}  // namespace tvr::cpu
