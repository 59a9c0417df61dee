// Which route takes a job, and in what parts.
#pragma once

#include <vector>

#include "cpu/part.h"

namespace tvr::cpu {

// Each is a folder.
enum class Route { kGather, kFilter, kFilterFloat64, kFixed, kPlain };

struct RoutedPart : Part {
  Route route;
};

std::vector<RoutedPart> route_jobs(const Request& request);

}  // namespace tvr::cpu
