#include "core/cut.h"

#include <algorithm>
#include <array>

namespace tvr {
namespace {

// Padding stays in its job until its weights, all zero, would be this many.
constexpr int64_t kMostIdleWeights = 1 << 16;

Axis& axis_of(Job& job, Along along) { return along == Along::kY ? job.y : job.x; }

void advance(View& view, Along along, int64_t pixels, tvr_dtype dtype) {
  view.advance(pixels * (along == Along::kY ? view.y : view.x), dtype);
}

// False if the box misses the source.
bool trim_to_box(Job& job, const Store& store, Along along) {
  Axis& axis = axis_of(job, along);
  const int32_t begin = std::max(axis.box_start, 0);
  const int64_t end = std::min<int64_t>(int64_t{axis.box_start} + axis.box_size, axis.source);
  if (begin >= end) return false;
  advance(job.src, along, begin, store.from);
  axis.box_start -= begin;
  axis.source = static_cast<int32_t>(end - begin);
  return true;
}

// The same outputs, all zeros.
Job as_padding(Job job) {
  for (Axis* axis : {&job.y, &job.x})
    *axis = make_axis(1, axis->outputs, {1, 1, 1, 1, false, 0}, {});
  return job;
}

// The outputs that are the resized pixels [begin, end).
Window outputs_of(const Axis& axis, int64_t begin, int64_t end) {
  const auto output = [&](int64_t i) {
    return static_cast<int32_t>(clamp<int64_t>(i - axis.offset, 0, axis.outputs));
  };
  return {axis.flip ? axis.outputs - output(end) : output(begin), output(end) - output(begin)};
}

// Cuts `job` down to the outputs `kept`, and calls shed(job) for the rest. False if none are kept.
template <class Shed>
bool keep_only(Job& job, const Store& store, Along along, Window kept, Shed shed) {
  const int32_t outputs = axis_of(job, along).outputs;
  if (kept.first > 0) shed(cut(job, store, along, 0, kept.first));
  if (kept.end() < outputs) shed(cut(job, store, along, kept.end(), outputs));
  if (kept.count > 0) job = cut(job, store, along, kept.first, kept.end());
  return kept.count > 0;
}

// The outputs whose windows are not empty.
Window outputs_with_pixels(const Axis& axis) {
  Axis whole = axis;
  whole.offset = 0;
  whole.flip = false;
  int64_t begin = 0, end = axis.resized;
  if (axis.source < axis.box_size) {
    begin = whole.first_where(0, [&](int32_t i) { return whole.reached(i) > 0; });
    end = whole.first_where(0, [&](int32_t i) { return i >= begin && whole.window(i).count == 0; });
  }
  return outputs_of(axis, begin, end);
}

// Moves wide padding out of `job` and into `jobs`. False if that leaves nothing.
bool shed_padding(Job& job, const Store& store, Along along, std::vector<Job>& jobs) {
  const Axis& axis = axis_of(job, along);
  if (store.patches || int64_t{axis.outputs} * axis.taps <= kMostIdleWeights) return true;
  const Window kept = outputs_with_pixels(axis);
  if (int64_t{axis.outputs - kept.count} * axis.taps <= kMostIdleWeights) return true;
  return keep_only(job, store, along, kept,
                   [&](const Job& rest) { jobs.push_back(as_padding(rest)); });
}

}  // namespace

Job cut(Job job, const Store& store, Along along, int32_t begin, int32_t end) {
  Axis& axis = axis_of(job, along);
  const int64_t offset = int64_t{axis.offset} + (axis.flip ? axis.outputs - end : begin);
  axis.offset = static_cast<int32_t>(std::min<int64_t>(offset, axis.resized));
  axis.outputs = end - begin;
  advance(job.dst, along, begin, store.to);
  return job;
}

bool shed_border(Job& job, const Store& store, std::vector<Job>& border) {
  return std::ranges::all_of(std::array{Along::kY, Along::kX}, [&](Along along) {
    const Axis& axis = axis_of(job, along);
    return keep_only(job, store, along, outputs_of(axis, 0, axis.resized),
                     [&](const Job& rest) { border.push_back(rest); });
  });
}

void append_job(const Job& whole, const Store& store, std::vector<Job>& jobs) {
  if (whole.y.transposed) return jobs.push_back(whole);
  Job job = whole;
  if (!trim_to_box(job, store, Along::kY) || !trim_to_box(job, store, Along::kX)) {
    return jobs.push_back(as_padding(job));
  }
  if (shed_padding(job, store, Along::kY, jobs) && shed_padding(job, store, Along::kX, jobs)) {
    jobs.push_back(job);
  }
}

void append_planes(const Job& whole, const Depth& depth, const Store& store,
                   std::vector<Job>& jobs) {
  const int32_t planes = depth.axis.out_size();
  Job job = whole;
  // The planes become more images or channels, if those step over them evenly.
  const auto merge = [&](int32_t& count, int64_t View::* step) {
    const bool even =
        count == 1 || (job.src.*step == planes * depth.src && job.dst.*step == planes * depth.dst);
    if (!even || int64_t{count} * planes > INT32_MAX) return false;
    count *= planes;
    job.src.*step = depth.src;
    job.dst.*step = depth.dst;
    return true;
  };
  if (planes == 1 || merge(job.images, &View::n) ||
      (job.channels > 1 && merge(job.channels, &View::c))) {
    return append_job(job, store, jobs);
  }
  job.images = 1;
  merge(job.images, &View::n);
  for (int32_t image = 0; image < whole.images; ++image) {
    append_job(job, store, jobs);
    job.src.advance(whole.src.n, store.from);
    job.dst.advance(whole.dst.n, store.to);
  }
}

}  // namespace tvr
