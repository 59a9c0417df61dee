#include "cuda/jpeg/plan.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/probe.h"
#include "cuda/runtime/runtime.h"

namespace tvr::cuda::decoder {
namespace {

constexpr uint32_t kLeastPieceBits = 512, kMostPieceBits = 8192;

// Falling into step takes a number of blocks, so that is what a piece is measured in. Long ones are
// walked fewer times, but one after another, which only pays once the GPU is full.
uint32_t piece_bits_for(const Task& task, double blocks_per_multiprocessor) {
  const double blocks = clamp(blocks_per_multiprocessor / 700, 6.0, 16.0);
  const auto bits = static_cast<int64_t>(blocks * task.stream_bits / task.frame.blocks());
  return clamp<int64_t>(round_up(bits, 32), kLeastPieceBits, kMostPieceBits);
}

struct Span {
  int32_t first, count;  // in MCUs
  int32_t pixels, start;
};

// A pixel at the crop's edge may blend the chroma of the next one.
Span window_along(int32_t start, int32_t size, int32_t extent, int32_t mcu, bool blends) {
  const int32_t first = std::max(start - blends, 0) / mcu;
  const int32_t end = ceil_div(std::min(start + size + blends, extent), mcu);
  return {first, end - first, std::min(end * mcu, extent) - first * mcu, start - first * mcu};
}

Task task_for(const tvr_jpeg& jpeg, Rectangle crop) {
  Task task{};
  const Frame& frame = task.frame = Frame(jpeg);
  task.table_pairs = jpeg.table_pairs;
  task.stream_bits = static_cast<uint32_t>(jpeg.stream_size * 8);
  task.piece_bits = kLeastPieceBits;
  const Span y = window_along(crop.top, crop.height, jpeg.height, frame.mcu_height(),
                              frame.luma.y > frame.chroma.y);
  const Span x = window_along(crop.left, crop.width, jpeg.width, frame.mcu_width(),
                              frame.luma.x > frame.chroma.x);
  task.window = {y.first, x.first, y.count, x.count};
  task.height = y.pixels;
  task.width = x.pixels;
  task.crop = {y.start, x.start, crop.height, crop.width};
  task.is_narrow = jpeg.width <= 4;
  return task;
}

void place(Task& task, const Take& take) {
  const auto give = [&]<class T>(T*& array, size_t count) {
    array = static_cast<T*>(take(count * sizeof(T)));
  };
  give(task.symbols, 2 * task.table_pairs * kSlots);
  give(task.leaps, 2 * task.table_pairs * kSlots);
  give(task.pieces, task.groups() * kThreads);
  give(task.group_blocks, task.groups());
  give(task.starts, task.frame.blocks());
  give(task.dc_sums, task.frame.blocks());
  give(task.dc_carries, task.dc_runs());
  give(task.planes, task.plane_start(task.frame.channels));
}

enum Kernel { kGroups, kDcRuns, kTransforms, kTiles, kKernels };

std::array<uint32_t, kKernels> thread_blocks_of(const Task& task) {
  const uint32_t transforms = task.transforms(0) + (task.frame.channels - 1) * task.transforms(1);
  return {task.groups(), task.dc_runs(), transforms, task.tiles()};
}

// The tasks, and then for each kernel the first thread block of each.
constexpr size_t kUploadedBytes = sizeof(Task) + kKernels * sizeof(uint32_t);
static_assert(sizeof(Task) % kWorkspaceAlignment == 0 && kUploadedBytes % kWorkspaceAlignment == 0);

}  // namespace

size_t workspace_bound(const tvr_jpeg& jpeg) {
  Task task = task_for(jpeg, {0, 0, jpeg.height, jpeg.width});
  size_t total = kUploadedBytes;
  place(task, [&](size_t bytes) {
    total += round_up(bytes, kWorkspaceAlignment);
    return nullptr;
  });
  return total;
}

void decode(std::span<const Job> jobs, int32_t device, const Take& take, tvr_jpeg_verdict* verdicts,
            void* stream) {
  const size_t count = jobs.size();
  std::vector<Task> tasks;
  tasks.reserve(count);
  double blocks = 0;
  for (const Job& job : jobs) {
    Task& task = tasks.emplace_back(task_for(job.jpeg, job.crop));
    const jpeg::PacketLayout layout(task.frame, job.jpeg.stream_size);
    task.tables = reinterpret_cast<const jpeg::Tables*>(job.packet);
    task.segment_ends = reinterpret_cast<const uint32_t*>(job.packet + layout.segment_ends);
    task.stream = reinterpret_cast<const uint32_t*>(job.packet + layout.stream);
    task.out = job.out;
    blocks += task.frame.blocks();
  }

  const double load = blocks / describe_gpu(device).multiprocessors;
  std::vector<uint32_t> firsts(kKernels * count);
  std::array<uint32_t, kKernels> totals{};
  for (size_t i = 0; i < count; ++i) {
    tasks[i].piece_bits = piece_bits_for(tasks[i], load);
    place(tasks[i], take);
    const auto own = thread_blocks_of(tasks[i]);
    for (int kernel = 0; kernel < kKernels; ++kernel) {
      firsts[kernel * count + i] = totals[kernel];
      require((totals[kernel] += own[kernel]) <= INT32_MAX, "items: too many for one call");
    }
  }
  auto* const uploaded = static_cast<Task*>(take(count * kUploadedBytes));
  const Files files{uploaded, verdicts, static_cast<int32_t>(count)};
  const auto shares = [&](Kernel kernel) {
    return Shares{reinterpret_cast<uint32_t*>(uploaded + count) + kernel * count, totals[kernel]};
  };
  const int32_t most_pairs = std::ranges::max(tasks, {}, &Task::table_pairs).table_pairs;

  const DeviceGuard guard(device);
  probe::note("cuda.jpeg");
  launch_upload({}, {as_bytes(std::span(tasks)), as_bytes(std::span(firsts))}, uploaded, stream);
  build_tables(files, most_pairs, stream);
  find_blocks(files, shares(kGroups), most_pairs, stream);
  sum_dc(files, shares(kDcRuns), stream);
  transform(files, shares(kTransforms), stream);
  colour(files, shares(kTiles), stream);
}

}  // namespace tvr::cuda::decoder
