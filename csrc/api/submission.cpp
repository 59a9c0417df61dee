#include "api/submission.h"

#include <algorithm>

#include "core/cut.h"

namespace tvr {

Submission::Submission(Request request, const int32_t* channels)
    : format_{request.device, request.store, {}, request.lookup_on_host} {
  if (request.jobs.empty()) return;
  if (channels == nullptr) {
    requests.push_back(std::move(request));
    return;
  }
  const int32_t total = request.jobs[0].channels;
  const bool may_descend = request.store.lookup_pitch == 0;  // a lookup's rows cannot be reordered
  for (int32_t first = 0, end; first < total; first = end) {
    end = first + 1;
    const int step = may_descend && end < total && channels[end] < channels[first] ? -1 : 1;
    while (end < total && channels[end] - channels[end - 1] == step) ++end;
    add_run(request, first, end - first, channels + first);
  }
}

template <class T>
T* Submission::keep(int64_t count) {
  kept_.push_back(std::make_unique<std::byte[]>(count * sizeof(T)));
  return reinterpret_cast<T*>(kept_.back().get());
}

// Sources are always read forwards, so a run that descends is written backwards.
void Submission::add_run(Request request, int32_t first, int32_t count, const int32_t* channels) {
  Store& store = request.store;
  const bool descends = channels[count - 1] < channels[0];
  for (Job& job : request.jobs) {
    job.src.advance(std::min(channels[0], channels[count - 1]) * job.src.c, store.from);
    job.dst.advance((descends ? first + count - 1 : first) * job.dst.c, store.to);
    if (descends) job.dst.c = -job.dst.c;
    if (count == 1) job.src.c = job.dst.c = 1;  // as check_tensor has it
    job.owns_gaps &= count == job.channels && !descends;
    job.channels = count;
  }
  if (store.mean != nullptr) {
    for (const double** values : {&store.mean, &store.std}) {
      const double* run = *values + first;
      *values = descends ? std::reverse_copy(run, run + count, keep<double>(count)) - count : run;
    }
  }
  if (store.lookup != nullptr) {
    store.lookup = static_cast<const char*>(store.lookup) +
                   int64_t{first} * store.lookup_pitch * element_size(store.to);
  }
  requests.push_back(std::move(request));
}

void Submission::add_volume(const Job& job, const Depth& depth) {
  std::vector<Job> pieces;
  append_job(job, format_.store, pieces);
  for (const Job& piece : pieces) {
    Request& request = requests.emplace_back(format_);
    request.jobs = {piece};
    request.depth = depth;
  }
}

void Submission::add_border(std::vector<Job> jobs, const double* fill) {
  if (jobs.empty()) return;
  Request& request = requests.emplace_back(format_);
  const Store& whole = format_.store;
  // The pixel is converted here, unless that takes a lookup, which the host may not be able to
  // read.
  const bool looks_up = fill != nullptr && whole.lookup != nullptr;
  if (!looks_up) request.store = {whole.to, whole.to, 1, nullptr, nullptr};
  const int32_t channels = jobs[0].channels;
  const int64_t bytes = int64_t{channels} * element_size(request.store.from);
  std::byte* pixel = keep<std::byte>(bytes);
  for (int32_t c = 0; fill != nullptr && c < channels; ++c) {
    looks_up ? store_element(whole.from, pixel, c, fill[c]) : whole(fill[c], c, pixel, c);
  }
  request.constant = {pixel, static_cast<size_t>(bytes)};

  const auto enlarged = [](const Axis& axis) { return make_axis(1, axis.outputs, {}, {}); };
  for (Job& job : jobs) {
    const View source{pixel, 0, 1, channels, channels};
    job = {source, job.dst, job.images, channels, enlarged(job.y), enlarged(job.x)};
  }
  request.jobs = std::move(jobs);
}

}  // namespace tvr
