// How the gather kernel divides a job among blocks and threads.
#include <algorithm>

#include "cuda/families/family.h"
#include "cuda/families/gather/task.h"

namespace tvr::cuda {
namespace {

bool is_plain_pick(const Axis& axis) {
  return !axis.has_float64_picks() && axis.rounding == TVR_FLOOR && axis.pick(0) >= 0 &&
         axis.pick(axis.out_size() - 1) >= 0;
}

// The threads side by side in a block, for lines that need `threads`. The widest choice that keeps
// nearly the most of them busy.
int32_t threads_across(int32_t threads) {
  const auto busy = [&](int32_t across) {
    return 1.0 * threads / ceil_div(threads, across) * (kGatherThreads / across);
  };
  int32_t best = std::min(threads, kGatherThreads);
  for (int32_t across = kGatherThreads / 2; across >= kWarp; across /= 2) {
    if (across < threads && busy(across) > 1.07 * busy(best)) best = across;
  }
  return best;
}

std::optional<Grid> plan(const Job& job, const Call& call, GpuShare gpu, Task& any) {
  using enum GatherKind;
  const Store& store = call.request.store;
  // With less than this to move, each thread gets as little as can be.
  const double few_units = call.may_be_small ? 4096 * gpu.multiprocessors : 0;
  const int64_t size = element_size(store.from), width = job.x.out_size();
  const bool whole_pixels =
      job.src.c == 1 && job.dst.c == 1 && width * job.channels * size <= INT32_MAX;
  const int32_t lanes = whole_pixels ? job.channels : 1, slices = job.channels / lanes;
  const Depth depth = call.request.depth.value_or(Depth{});
  const int32_t src_alignment = slice_alignment(job, job.src, size, lanes, job.src.y, depth.src);
  const int32_t dst_alignment = slice_alignment(job, job.dst, size, lanes, job.dst.y, depth.dst);

  GatherShape& shape = (any.as<GatherTask>() = {job, depth, {}}).shape;
  shape.unit = common_alignment(dst_alignment,
                                {src_alignment, job.src.x * size, job.dst.x * size, lanes * size});
  const int64_t units = lanes * size / shape.unit;
  shape.line_units = static_cast<int32_t>(width * units);
  shape.all_lines = int64_t{job.images} * slices * call.request.out_planes() * job.y.out_size();
  shape.plain = is_plain_pick(job.y) && is_plain_pick(job.x) && depth.axis.rounding == TVR_FLOOR;

  const int32_t pack = gather_count(kPacked, shape.unit);
  const bool far = std::max(job.src.x * job.x.in_size(), job.dst.x * width) > INT32_MAX / size;
  const bool few = 1.0 * shape.all_lines * shape.line_units < few_units;
  const bool packs =
      job.dst.x == lanes && shape.line_units % pack == 0 && dst_alignment >= pack * shape.unit;
  // Up to a stride of 4/3, four outputs come from five neighbouring bytes.
  const bool words = shape.plain && job.src.x * size == 1 && job.x.stride() < 1.34 &&
                     src_alignment >= 4 && job.x.in_size() % 4 == 0;
  shape.kind = far || few || pack == 1     ? kSingle
               : packs                     ? (words ? kWords : kPacked)
               : shape.line_units >= kWarp ? kSpread
                                           : kSingle;

  const int32_t threads = ceil_div(shape.line_units, gather_count(shape.kind, shape.unit));
  const int32_t across = threads_across(threads), tiles_across = ceil_div(threads, across);
  shape.lines = kGatherThreads / across * gather_lines(shape.unit);
  shape.units = Divisor::of(units);
  shape.threads_across = Divisor::of(across);
  shape.tiles_across = Divisor::of(tiles_across);
  shape.height = Divisor::of(job.y.out_size());
  shape.depth = Divisor::of(call.request.out_planes());
  shape.slices = Divisor::of(slices);
  const int64_t blocks = tiles_across * ceil_div(shape.all_lines, shape.lines);
  const bool in_order = (slices == 1 || job.src.c > job.src.y) && !job.y.flip;
  const bool grows =
      elements_spanned(job, call.request.depth) <= output_count(job) * call.request.out_planes();
  shape.prefetch_bytes = in_order && grows ? source_share(job, call.request, blocks) : 0;
  return Grid{blocks, static_cast<int32_t>(shape.lines * sizeof(GatherLine)),
              shape.unit << 3 | static_cast<int>(shape.kind) << 1 | shape.plain};
}

bool can(const Job& job, const Call& call) { return call.request.moves_bits(job); }

}  // namespace

const Family kGather{"cuda.gather", can, plan, TVR_LAUNCHER(launch_gather)};

}  // namespace tvr::cuda
