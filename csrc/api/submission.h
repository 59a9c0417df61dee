// The requests that together do what one call asks.
//
// A back end knows nothing of borders or of an order of channels. A border is one pixel, enlarged.
// Channels that follow each other, forwards or backwards, are a view of the source and another of
// the destination. So each output is still written once, by a kernel that there already is.
#pragma once

#include <memory>
#include <vector>

#include "core/job.h"

namespace tvr {

class Submission {
 public:
  // The jobs have the destination's channel count. `channels` is as in tvr_request.
  Submission(Request request, const int32_t* channels);

  // Fills the destinations of `jobs` with `fill`, which is as in tvr_request, or else with zeros.
  void add_border(std::vector<Job> jobs, const double* fill);

  void add_volume(const Job& job, const Depth& depth);

  // None is empty, and no two write the same output.
  std::vector<Request> requests;

 private:
  void add_run(Request request, int32_t first, int32_t count, const int32_t* channels);

  // Zeros that last as long as the requests.
  template <class T>
  T* keep(int64_t count);

  Request format_;  // with no jobs
  std::vector<std::unique_ptr<std::byte[]>> kept_;
};

}  // namespace tvr
