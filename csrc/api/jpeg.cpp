// The entry points for JPEG decoding.
#include <algorithm>
#include <utility>
#include <vector>

#include "api/context.h"
#include "api/tensor.h"
#include "cpu/threads.h"
#include "cuda/jpeg/plan.h"
#include "cuda/runtime/runtime.h"

using namespace tvr;
using namespace tvr::api;
namespace decoder = cuda::decoder;

namespace {

constexpr double kCostOfAByte = 4;  // to pack, as cpu/threads.h counts

std::vector<jpeg::Bytes> check_files(const tvr_file* files, int32_t count) {
  std::vector<jpeg::Bytes> checked;
  for (const tvr_file& file : check_array(files, count, "files")) {
    require(file.data != nullptr || file.size == 0, "file ", checked.size(), ": data is null");
    checked.emplace_back(static_cast<const uint8_t*>(file.data), file.size);
  }
  return checked;
}

void check_memory(const void* data, size_t size, const char* name) {
  require(data != nullptr || size == 0, name, " is null");
  require(reinterpret_cast<uintptr_t>(data) % jpeg::kPacketAlignment == 0, name,
          " is not aligned to ", jpeg::kPacketAlignment, " bytes");
}

tvr_jpeg completed(tvr_jpeg jpeg, int64_t packet_start) {
  if (jpeg.verdict != TVR_JPEG_OK) return jpeg;
  jpeg.packet_start = packet_start;
  jpeg.workspace_size = static_cast<int64_t>(decoder::workspace_bound(jpeg));
  return jpeg;
}

tvr_status read_each(tvr_jpeg (*read)(jpeg::Bytes), const tvr_file* files, int32_t count,
                     tvr_jpeg* jpegs) {
  return guarded([&] {
    std::ranges::transform(check_files(files, count), check_array(jpegs, count, "jpegs").begin(),
                           [&](jpeg::Bytes file) { return completed(read(file), 0); });
  });
}

bool could_be_packed(const tvr_jpeg& jpeg) {
  const auto within = [](int64_t value, int64_t most) { return value >= 1 && value <= most; };
  return jpeg.verdict == TVR_JPEG_OK && within(jpeg.height, jpeg::kMostSide) &&
         within(jpeg.width, jpeg::kMostSide) &&
         within(int64_t{jpeg.height} * jpeg.width, jpeg::kMostPixels) &&
         (jpeg.channels == 3 || (jpeg.channels == 1 && jpeg.sampling == 0)) &&
         within(jpeg.table_pairs, jpeg.channels) && within(jpeg.restart_interval + 1ll, 1 << 16) &&
         within(jpeg.stream_size, jpeg::kMostFileBytes) && jpeg::Frame(jpeg).has_known_sampling() &&
         jpeg.packet_size == jpeg::PacketLayout(jpeg::Frame(jpeg), jpeg.stream_size).size &&
         jpeg.packet_start >= 0 && jpeg.packet_start % jpeg::kPacketAlignment == 0;
}

decoder::Job check_item(const tvr_jpeg_item& item, int64_t index, const Tensor& out,
                        std::span<const uint8_t> packets) {
  const tvr_jpeg& jpeg = item.jpeg;
  const Name name{"jpeg", index}, out_name{"out", index};
  require(could_be_packed(jpeg), name, " is not one that tvr_jpeg_pack has accepted");
  require(jpeg.packet_start <= std::ssize(packets) - jpeg.packet_size, name,
          ": its packet lies beyond the ", packets.size(), " bytes of packets");
  require(out.dtype == TVR_UINT8 && out.images == 1 && out.channels == 3 && out.view.c == 1 &&
              out.view.x == 3 && out.view.y == 3ll * out.width,
          out_name, " must be one dense uint8 image with 3 interleaved channels");
  require(item.top >= 0 && item.top <= jpeg.height - out.height && item.left >= 0 &&
              item.left <= jpeg.width - out.width,
          out_name, ": ", out.height, "x", out.width, " from (", item.top, ", ", item.left,
          ") does not lie inside the image of ", jpeg.height, "x", jpeg.width);
  return {jpeg,
          &packets[jpeg.packet_start],
          {item.top, item.left, out.height, out.width},
          static_cast<uint8_t*>(out.view.data)};
}

}  // namespace

const char* tvr_jpeg_verdict_text(tvr_jpeg_verdict verdict) {
  switch (verdict) {
    case TVR_JPEG_OK: return "baseline JPEG";
    case TVR_JPEG_OTHER_FORMAT: return "not a JPEG file";
    case TVR_JPEG_PROGRESSIVE: return "progressive";
    case TVR_JPEG_OTHER_CODING: return "arithmetic, lossless or not 8 bits";
    case TVR_JPEG_OTHER_CHANNELS: return "not grey, YCbCr or RGB";
    case TVR_JPEG_OTHER_SAMPLING: return "a rare sampling";
    case TVR_JPEG_SEVERAL_SCANS: return "several scans";
    case TVR_JPEG_TOO_LARGE: return "too large";
    case TVR_JPEG_IRREGULAR_HEADER: return "an irregular header";
    case TVR_JPEG_TRUNCATED: return "truncated";
    case TVR_JPEG_DAMAGED: return "damaged";
    case TVR_JPEG_OUT_OF_RANGE: return "values out of range";
    case TVR_JPEG_REPETITIVE: return "cannot be decoded in parallel";
    default: return "an unknown verdict";
  }
}

tvr_status tvr_jpeg_inspect(const tvr_file* files, int32_t count, tvr_jpeg* jpegs) {
  return read_each(jpeg::inspect, files, count, jpegs);
}

tvr_status tvr_jpeg_check(const tvr_file* files, int32_t count, tvr_jpeg* jpegs) {
  return read_each(jpeg::check, files, count, jpegs);
}

tvr_status tvr_jpeg_pack(tvr_handle handle, const tvr_file* files, int32_t count, void* packets,
                         size_t size, tvr_jpeg* jpegs) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    const std::vector<jpeg::Bytes> checked = check_files(files, count);
    const std::span results = check_array(jpegs, count, "jpegs");
    check_memory(packets, size, "packets");
    std::vector<size_t> starts{0};
    for (const jpeg::Bytes file : checked) {
      starts.push_back(starts.back() + jpeg::inspect(file).packet_size);
    }
    require(starts.back() <= size, "packets has ", size, " bytes, but ", starts.back(),
            " are needed");
    // The threads share the files, or if those are too few, the parts of each.
    const bool are_few = 4 * int64_t{count} <= cpu::available_threads(context.threads);
    const tvr_threads none{}, &for_files = are_few ? none : context.threads,
                              &for_parts = are_few ? context.threads : none;
    cpu::share(for_files, count, kCostOfAByte * starts.back(), [&](cpu::Queue& queue) {
      while (const auto i = queue.take()) {
        const std::span packet(static_cast<uint8_t*>(packets) + starts[*i],
                               starts[*i + 1] - starts[*i]);
        results[*i] = completed(jpeg::pack(checked[*i], packet, for_parts), starts[*i]);
      }
    });
  });
}

tvr_status tvr_jpeg_decode(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                           const void* packets, size_t size, const tvr_jpeg_item* items,
                           int32_t count, tvr_jpeg_verdict* verdicts) {
  return guarded([&] {
    deref(handle, "handle");
    check_array(verdicts, count, "verdicts");
    require(reinterpret_cast<uintptr_t>(verdicts) % alignof(tvr_jpeg_verdict) == 0,
            "verdicts is not aligned");
    check_memory(packets, size, "packets");
    std::vector<decoder::Job> jobs;
    Device device{};
    for (const tvr_jpeg_item& item : check_array(items, count, "items")) {
      const Name name{"out", std::ssize(jobs)};
      const Tensor out = check_tensor(item.out, name);
      require(jobs.empty() || out.device == device, name, ": the device differs from image 0's");
      device = out.device;
      jobs.push_back(
          check_item(item, name.image, out, {static_cast<const uint8_t*>(packets), size}));
    }
    if (jobs.empty()) return;
    require(cuda::can_address(device.type), "out: must be on a CUDA device");

    const tvr_workspace memory = deref(workspace, "workspace");
    check_memory(memory.data, memory.size, "workspace");
    size_t used = 0;
    const auto take = [&](size_t bytes) {
      const size_t start = std::exchange(used, used + round_up(bytes, cuda::kWorkspaceAlignment));
      require(used <= memory.size, "workspace has ", memory.size,
              " bytes, but needs the sum of the items' workspace_size");
      return static_cast<char*>(memory.data) + start;
    };
    decoder::decode(jobs, device.index, take, verdicts, stream);
  });
}
