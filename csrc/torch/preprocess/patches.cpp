#include "core/dtype.h"
#include "torch/preprocess/call.h"

namespace tvr::op {
namespace {

int64_t patches_in_frame(const Preprocessing& call, const tvr_job& job) {
  return job.y.resized / call.patch * (job.x.resized / call.patch);
}

int64_t frame_groups(const Preprocessing& call, const tvr_job& job) {
  return ceil_div(job.in.shape[0], call.frames);
}

// Where things lie in the result. Strides are in elements.
class Rows {
 public:
  Rows(const Preprocessing& call, int64_t channels, const Tensor& out)
      : call_(call),
        value_(stride_of(out, out.dim() - 1)),
        row_(stride_of(out, out.dim() - 2)),
        column_(value_ * (call.channels_last ? channels : 1)),
        frame_(column_ * call.patch * call.patch),
        run_(call.frames * call.patch * call.patch) {
    const Place place = place_of(out);
    origin_ = {out.data_ptr(), place.type,    place.index, dtype_of(out, "out"),
               TVR_NCHW,       {1, channels}, {}};
  }

  int64_t row() const { return row_; }

  tvr_patches patches() const { return {call_.merge, bytes(row_), bytes(frame_)}; }

  // Adds the jobs for a clip whose first row starts at element `start`. One job serves the frames
  // that have the same place in their groups.
  void add_clip(const tvr_job& clip, int64_t start, std::vector<tvr_job>& jobs) const {
    const int64_t length = clip.in.shape[0], frames = call_.frames, whole = length / frames;
    const int64_t in_frame = clip.in.strides[0] / element_size(clip.in.dtype);
    const int64_t group = patches_in_frame(call_, clip) * row_;
    const auto add = [&](int64_t first, int64_t count) {
      tvr_job& job = jobs.emplace_back(clip);
      advance(job.in, first * in_frame);
      set_images(job.in, count, frames * in_frame);
      job.out =
          view(start + first / frames * group + first % frames * frame_, {call_.patch, call_.patch},
               call_.channels_last ? value_ : run_ * value_, call_.patch * column_, column_);
      set_images(job.out, count, group);
    };
    for (int64_t first = 0; whole > 0 && first < frames; ++first) add(first, whole);
    for (int64_t first = whole * frames; first < length; ++first) add(first, 1);
    jobs.back().repeats = round_up(length, frames) - length;
  }

  // A job whose outputs are `count` rows from element `start`, all beyond its resized box.
  tvr_job border(tvr_tensor in, int64_t start, int64_t count) const {
    set_images(in, 1, 1);
    tvr_job job{};
    job.in = in;
    job.out = view(start, {count, run_}, run_ * value_, row_, value_);
    job.y.resized = job.y.offset = 1;
    return job;
  }

 private:
  int64_t bytes(int64_t elements) const { return elements * element_size(origin_.dtype); }

  tvr_tensor view(int64_t start, Sides sides, int64_t channel, int64_t row, int64_t column) const {
    tvr_tensor image = origin_;
    advance(image, start);
    set_images(image, 1, 1);
    image.shape[2] = sides.height;
    image.shape[3] = sides.width;
    image.strides[1] = bytes(channel);
    image.strides[2] = bytes(row);
    image.strides[3] = bytes(column);
    return image;
  }

  const Preprocessing& call_;
  const int64_t value_, row_, column_, frame_;
  const int64_t run_;  // the values of one channel in a row
  tvr_tensor origin_;
};

}  // namespace

Dims patches_shape(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs) {
  for (const auto& [name, value] :
       {std::pair{"patch", call.patch}, {"merge", call.merge}, {"frames", call.frames}}) {
    require(value >= 1 && value <= INT32_MAX, name, " must be in [1, 2^31), got ", value);
  }
  require(call.pad_to >= 0, "pad_to must not be negative, got ", call.pad_to);
  check_bytes(Dims{values.channels, call.frames, call.patch, call.patch}, values.dtype, "a row");
  const int64_t row = values.channels * call.frames * call.patch * call.patch;
  const int64_t block = call.patch * call.merge;
  int64_t total = 0;
  for_each_image(jobs.size(), [&](size_t i) {
    const tvr_job& job = jobs[i];
    require(job.y.resized % block == 0 && job.x.resized % block == 0,
            "size must be in multiples of patch * merge = ", block, ", got ", job.y.resized, "x",
            job.x.resized);
    const Dims own{frame_groups(call, job), patches_in_frame(call, job), row};
    check_limits(own, values.dtype, "the result");
    require(call.pad_to == 0 || own[0] * own[1] <= call.pad_to, "has ", own[0] * own[1],
            " patches, but pad_to is ", call.pad_to);
    check_limits(Dims{1, total += own[0] * own[1], row}, values.dtype, "the result");
  });
  if (call.pad_to == 0) return {total, row};
  const Dims padded{std::ssize(jobs), call.pad_to, row};
  check_limits(padded, values.dtype, "the result");
  return padded;
}

void write_patches(const Preprocessing& call, const Values& values, std::span<const tvr_job> jobs,
                   const Tensor& out) {
  const Rows rows(call, values.channels, out);
  std::vector<tvr_job> frames, padding;
  int64_t start = 0;
  for (const tvr_job& clip : jobs) {
    const int64_t count = frame_groups(call, clip) * patches_in_frame(call, clip);
    rows.add_clip(clip, start, frames);
    if (count < call.pad_to) {
      padding.push_back(rows.border(clip.in, start + count * rows.row(), call.pad_to - count));
    }
    start += call.pad_to > 0 ? out.stride(0) : count * rows.row();
  }
  tvr_request request = values.request;
  request.patches = rows.patches();
  submit(frames, request, call.threads);
  request.patches = {};
  request.flags |= TVR_ZERO_BORDER;
  submit(padding, request, call.threads);
}

}  // namespace tvr::op
