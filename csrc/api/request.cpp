#include "api/request.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "core/cut.h"
#include "core/error.h"
#include "core/opencv/two_taps.h"

namespace tvr {
namespace {

// The first sizes of the structs that grow. A tvr_item is the start of a tvr_job.
constexpr size_t kFirstRequestSize = offsetof(tvr_request, allocator) + sizeof(void*);
constexpr size_t kFirstJobSize = sizeof(tvr_item);
static_assert(offsetof(tvr_job, flags) == kFirstJobSize);
// A later field in padding at the end would read what an earlier program never set.
static_assert(sizeof(tvr_request) == offsetof(tvr_request, patches) + 3 * sizeof(int64_t));
static_assert(sizeof(tvr_job) == offsetof(tvr_job, depth) + 5 * sizeof(int64_t));

// Fields that the caller lacks are zero, and so must those be that we lack. A struct of
// another size than ours is read into `known`.
template <class Struct>
const Struct& read_sized(const void* address, size_t size, Name name, Struct& known) {
  if (size == sizeof known) return *static_cast<const Struct*>(address);
  std::memset(&known, 0, sizeof known);
  std::memcpy(&known, address, std::min(size, sizeof known));
  for (size_t at = sizeof known; at < size; ++at) {
    require(static_cast<const char*>(address)[at] == 0, name,
            ": sets a field that this release of the library does not have, at byte ", at);
  }
  return known;
}

void check_match(const Sampling& sampling, const Mode& mode) {
  require(sampling.match >= 0 && sampling.match <= kLastMatch, "unknown match ", sampling.match);
  if (sampling.match == TVR_MATCH_NONE) return;
  require(sampling.interpolation != TVR_AREA, "match allows no interpolation 'area'");
  require(sampling.coordinates == TVR_DEFAULT_COORDINATES && sampling.rounding == TVR_FLOOR,
          "match allows no coordinates or rounding");
  if (sampling.match == TVR_MATCH_TORCHVISION) {
    require(mode.in_torchvision, "match: torchvision has no interpolation '", mode.name,
            "' for tensors");
  } else if (sampling.match == TVR_MATCH_OPENCV) {
    require(sampling.interpolation == TVR_LINEAR || sampling.interpolation == TVR_NEAREST_FLOOR,
            "match: OpenCV's bytes are known for 'bilinear' and 'nearest', not '", mode.name, "'");
    require(!sampling.antialias || mode.radius == 0, "match: OpenCV's linear does not antialias");
  } else {
    require(sampling.antialias || mode.radius == 0, "match: Pillow's filters require antialias");
  }
}

Sampling checked_sampling(const tvr_options& options, tvr_match match) {
  const Mode mode = mode_of(options.interpolation);
  require(mode.name != nullptr, "unknown interpolation ", options.interpolation);
  require(options.antialias || !mode.needs_antialias, "interpolation '", mode.name,
          "' requires antialias");
  require(options.coordinates >= 0 && options.coordinates <= TVR_TF_HALF_PIXEL_FOR_NN,
          "unknown coordinates ", options.coordinates);
  require(options.rounding >= 0 && options.rounding <= TVR_ROUND_PREFER_CEIL, "unknown rounding ",
          options.rounding);
  if (mode.radius > 0) {
    require(
        options.coordinates == TVR_DEFAULT_COORDINATES || options.coordinates == TVR_ALIGN_CORNERS,
        "coordinates: the filters take only the default and align_corners");
    require(options.rounding == TVR_FLOOR, "rounding applies to the nearest modes only");
  }
  require(options.interpolation != TVR_AREA || options.coordinates == TVR_DEFAULT_COORDINATES,
          "interpolation 'area' allows no coordinates");
  require((options.mean == nullptr) == (options.std == nullptr),
          "mean and std must be given together");
  const Sampling sampling{options, match};
  check_match(sampling, mode);
  return sampling;
}

bool is_volume(const tvr_depth& depth) {
  return depth.in_planes || depth.out_planes || depth.in_stride || depth.out_stride ||
         depth.scale != 0;
}

class Builder {
 public:
  Builder(const tvr_request& source, Rules rules)
      : source_(source), sampling_(checked_sampling(source.options, source.match)), rules_(rules) {
    require(source.count >= 0, "the image count must not be negative, got ", source.count);
    require(source.jobs != nullptr || source.count == 0, "jobs is null");
    require(source.flags <= (TVR_KEEP_RANGE | TVR_ZERO_BORDER), "request: unknown flags ",
            source.flags);
  }

  Submission build() && {
    const char* job = reinterpret_cast<const char*>(source_.jobs);
    for (tvr_job known; index_ < source_.count; ++index_, job += source_.job_size) {
      add(read_sized(job, source_.job_size, name("job"), known));
    }
    Submission submission(std::move(request_), source_.channels);
    submission.add_border(std::move(border_), source_.fill);
    for (const auto& [volume, depth] : volumes_) submission.add_volume(volume, depth);
    return submission;
  }

 private:
  Name name(const char* text) const { return {text, source_.count > 1 ? index_ : -1}; }

  void set_format(const Tensor& in, const Tensor& out) {
    request_ = checked_format(source_, in, out);
    request_.jobs.reserve(std::min(source_.count, 1024));
    in_channels_ = in.channels;
    out_channels_ = out.channels;
    require(rules_.converts || in.dtype == out.dtype, name("out"), ": dtype is ",
            dtype_name(out.dtype), " but the input's is ", dtype_name(in.dtype));
    require(sampling_.match == TVR_MATCH_NONE || in.dtype == TVR_UINT8 ||
                mode_of(sampling_.interpolation).radius == 0,
            "match: the filters need uint8 input, got ", dtype_name(in.dtype));
  }

  void check_format(const Tensor& in, const Tensor& out) const {
    require(in.device == request_.device, name("in"), ": the device differs from image 0's");
    const auto check = [&](const Tensor& tensor, tvr_dtype dtype, int32_t count, const char* side) {
      require(tensor.dtype == dtype, name(side), ": dtype is ", dtype_name(tensor.dtype),
              " but image 0's is ", dtype_name(dtype));
      require(tensor.channels == count, name(side), ": has ", tensor.channels,
              " channels but image 0 has ", count);
    };
    check(in, request_.store.from, in_channels_, "in");
    check(out, request_.store.to, out_channels_, "out");
  }

  Axis checked_axis(int32_t in_size, int32_t out_size, const tvr_axis& steps, Name name) const {
    require(steps.box_size >= 0, name, ": box_size must not be negative, got ", steps.box_size);
    require(steps.resized >= 0, name, ": resized must not be negative, got ", steps.resized);
    require(!sampling_.transpose ||
                !(steps.box_start || steps.box_size || steps.resized || steps.offset || steps.flip),
            name, ": transpose allows no crop or flip");
    require(steps.scale == 0 || (steps.scale >= 0x1p-32 && steps.scale <= 0x1p32), name,
            ": scale must be 0 or in [2^-32, 2^32], got ", steps.scale);
    require(steps.scale == 0 || sampling_.match == TVR_MATCH_NONE, name, ": match allows no scale");
    require(steps.scale == 0 || sampling_.interpolation != TVR_AREA, name,
            ": interpolation 'area' allows no scale");
    const Axis axis = make_axis(in_size, out_size, steps, sampling_);
    require(steps.scale == 0 || axis.sampler == Sampler::kCopy ||
                (axis.resized - 0.5) * steps.scale <= axis.box_size,
            name, ": with scale ", steps.scale, " the last of ", axis.resized,
            " outputs lies beyond the ", axis.box_size, " source pixels");
    return axis;
  }

  // torch's plain bicubic has no short cut for one axis that keeps its size, and vision
  // transformers rely on the scale that it then applies.
  void resample_if_torch_does(Axis& axis, const tvr_axis& steps, const Axis& other) const {
    if (axis.sampler == Sampler::kCopy && other.box_size != other.resized && steps.scale > 0 &&
        steps.scale < 1 && sampling_.interpolation == TVR_CUBIC && !sampling_.antialias &&
        sampling_.coordinates == TVR_DEFAULT_COORDINATES) {
      axis = make_axis(axis.in_size(), axis.out_size(), steps, sampling_, true);
    }
  }

  bool has_border() const { return source_.fill != nullptr || (source_.flags & TVR_ZERO_BORDER); }

  void add_volume(const Job& job, const tvr_job& given) {
    const Store& store = request_.store;
    require(sampling_.match == TVR_MATCH_NONE && !store.converts() && !store.patches &&
                source_.channels == nullptr && !has_border(),
            name("depth"), ": volumes allow no match, conversion, channels, border or patches");
    const auto [in_planes, out_planes, in_stride, out_stride, scale] = given.depth;
    const int64_t src = check_planes(given.in, in_planes, in_stride, name("in"), rules_.pixels);
    const int64_t dst = check_planes(given.out, out_planes, out_stride, name("out"), rules_.pixels);
    const Depth depth{
        checked_axis(static_cast<int32_t>(in_planes), static_cast<int32_t>(out_planes),
                     {0, 0, 0, 0, false, scale}, name("depth")),
        src, dst};
    if (depth.axis.sampler == Sampler::kCopy) {
      return append_planes(job, depth, store, request_.jobs);
    }
    volumes_.emplace_back(job, depth);
  }

  void add(const tvr_job& given) {
    const Tensor in = check_tensor(given.in, name("in"), rules_.pixels);
    const Tensor out = check_tensor(given.out, name("out"), rules_.pixels);
    require(in.device == out.device, name("out"), ": the device differs from the input's");
    require(given.in.layout == given.out.layout, name("out"),
            ": the layout differs from the input's");
    require(in.images == out.images, name("out"), ": holds ", out.images,
            " images but the input holds ", in.images);
    require(in.channels == out.channels || source_.channels != nullptr, name("out"), ": has ",
            out.channels, " channels but the input has ", in.channels);
    require(given.flags <= TVR_JOB_OWNS_GAPS, name("job"), ": unknown flags ", given.flags);
    if (index_ == 0) {
      set_format(in, out);
    } else {
      check_format(in, out);
    }
    const Patches& patches = request_.store.patches;
    require(patches || given.repeats == 0, name("job"), ": repeats need patches");
    const auto [height, width] =
        patches ? patched_sides(patches, given, out, name("job")) : Sides{out.height, out.width};
    Job job;
    job.src = in.view;
    job.dst = out.view;
    job.images = in.images;
    job.channels = out.channels;
    job.y = checked_axis(in.height, height, given.y, name("y"));
    job.x = checked_axis(in.width, width, given.x, name("x"));
    if (is_volume(given.depth)) return add_volume(job, given);
    resample_if_torch_does(job.y, given.y, job.x);
    resample_if_torch_does(job.x, given.x, job.y);
    job.first_pass = first_pass(sampling_.match, {job.y.box_size, job.x.box_size},
                                {job.y.resized, job.x.resized});
    job.owns_gaps = given.flags & TVR_JOB_OWNS_GAPS;
    job.ties_to_even = halves_with_ties_to_even(job.y, job.x, in.channels);
    job.repeats = static_cast<int32_t>(given.repeats);
    if (!has_border() || shed_border(job, request_.store, border_)) {
      append_job(job, request_.store, request_.jobs);
    }
  }

  const tvr_request& source_;
  const Sampling sampling_;
  const Rules rules_;
  int32_t index_ = 0, in_channels_ = 0, out_channels_ = 0;
  Request request_{};
  std::vector<Job> border_;
  std::vector<std::pair<Job, Depth>> volumes_;
};

}  // namespace

tvr_request read_request(const tvr_request* callers) {
  constexpr size_t kLargest = 4096;
  const auto check_size = [&](size_t size, size_t first, const char* name) {
    require(size >= first && size <= kLargest && size % alignof(tvr_job) == 0, "request: ", name,
            " is ", size, ", which is no size of that struct; start from TVR_REQUEST_INIT");
  };
  require(callers != nullptr, "request is null");
  check_size(callers->request_size, kFirstRequestSize, "request_size");
  check_size(callers->job_size, kFirstJobSize, "job_size");
  tvr_request known;
  return read_sized(callers, callers->request_size, {"request"}, known);
}

Submission build_submission(const tvr_request& request, Rules rules) {
  return Builder(request, rules).build();
}

Submission build_submission(std::span<const Sizes> jobs, const tvr_options& options) {
  const Sampling sampling = checked_sampling(options, TVR_MATCH_NONE);
  Request request{{TVR_DEVICE_CUDA, 0}, {}, {}};
  for (const Sizes& job : jobs) {
    const auto check = [&](int32_t height, int32_t width, const char* side) {
      const Name name{side, jobs.size() > 1 ? &job - jobs.data() : -1};
      check_extent(height, "the height", name);
      check_extent(width, "the width", name);
      check_extent(job.channels, "the channel count", name);
      check_bytes({job.images, job.channels, height, width}, name);
    };
    check(job.src_height, job.src_width, "source");
    check(job.dst_height, job.dst_width, "destination");
    if (job.images == 0) continue;
    request.jobs.push_back({View{}, View{}, job.images, job.channels,
                            make_axis(job.src_height, job.dst_height, {}, sampling),
                            make_axis(job.src_width, job.dst_width, {}, sampling)});
  }
  return {std::move(request), nullptr};
}

}  // namespace tvr
