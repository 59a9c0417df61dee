// The op that decodes packed JPEG files.
#include <torch/csrc/stable/ops.h>

#include <array>
#include <cstring>

#include "core/portability.h"
#include "torch/bridge.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // It runs where `verdicts` is. `packets` are on the CPU, and so is `jpegs`, which has the bytes
  // of a tvr_jpeg for each file. `boxes` has a top, left, height and width for each, or is None for
  // whole images. The results are [3, H, W], channels innermost. With `out` there are none, and
  // each image goes there instead, from its byte in `starts` on.
  m.def(
      "_decode_jpegs(Tensor packets, Tensor jpegs, int[]? boxes, "
      "Tensor(a!) verdicts, Tensor(b!)? out, int[]? starts) -> Tensor[]");
  // The tvr_handle that borrows torch's threads.
  m.def("_handle() -> int");
}

namespace tvr::op {
namespace {

// A large workspace is rounded up to this, so that torch has one block for all chunks of a list.
constexpr int64_t kWorkspaceStep = 16 << 20;

std::vector<Tensor> decode_jpegs(const Tensor& packets, const Tensor& jpegs,
                                 const OptionalList<int64_t>& boxes, const Tensor& verdicts,
                                 const std::optional<Tensor>& out,
                                 const OptionalList<int64_t>& starts) {
  const Place place = place_of(verdicts);
  Workspace for_packets(place), workspace(place);
  Tensor uploaded = for_packets.obtain(packets.numel());
  torch::stable::copy_(uploaded, packets, true);
  const std::span records = dense_bytes(jpegs, {TVR_DEVICE_CPU, -1}, "jpegs");
  const size_t count = records.size() / sizeof(tvr_jpeg);
  require(dense_bytes(verdicts, place, "verdicts").size() == count * sizeof(tvr_jpeg_verdict) &&
              (boxes.empty() || boxes.size() == 4 * count) &&
              (!out || (starts.size() == count && place_of(*out) == place)),
          "verdicts, boxes and starts must have an entry for each of the ", count, " files");

  std::vector<tvr_jpeg_item> items(count);
  std::vector<Tensor> images;
  images.reserve(count);
  int64_t needed = 0;
  for (size_t i = 0; i < count; ++i) {
    tvr_jpeg_item& item = items[i];
    std::memcpy(&item.jpeg, &records[i * sizeof(tvr_jpeg)], sizeof(tvr_jpeg));
    needed += clamp<int64_t>(item.jpeg.workspace_size, 0, INT32_MAX);
    std::array<int64_t, 4> box{0, 0, item.jpeg.height, item.jpeg.width};
    if (!boxes.empty()) std::copy_n(&boxes[4 * i], 4, box.begin());
    const auto [top, left, height, width] = box;
    require(std::ranges::min(box) >= 0 && std::ranges::max(box) <= INT32_MAX, "box ", i,
            " is out of range");
    images.push_back(out ? image_within(*out, starts[i], 3, height, width)
                         : allocate(std::array<int64_t, 3>{3, height, width},
                                    std::array<int64_t, 3>{1, 3 * width, 3}, TVR_UINT8, place));
    item.out = {images.back().data_ptr(), place.type,       place.index, TVR_UINT8, TVR_HWC,
                {height, width, 3},       {3 * width, 3, 1}};
    item.top = static_cast<int32_t>(top);
    item.left = static_cast<int32_t>(left);
  }
  if (needed > kWorkspaceStep) needed = round_up(needed, kWorkspaceStep);
  const tvr_workspace memory{workspace.obtain(needed).data_ptr(), static_cast<size_t>(needed)};
  check(tvr_jpeg_decode(handle(), current_stream(place), &memory, uploaded.data_ptr(),
                        uploaded.numel(), items.data(), static_cast<int32_t>(count),
                        static_cast<tvr_jpeg_verdict*>(verdicts.data_ptr())));
  if (out) images.clear();
  return images;
}

int64_t handle_address() { return reinterpret_cast<intptr_t>(handle()); }

}  // namespace

TVR_KERNELS(m) { m.impl("_decode_jpegs", boxed<decode_jpegs>); }

STABLE_TORCH_LIBRARY_IMPL(tvresize, CompositeExplicitAutograd, m) {
  m.impl("_handle", boxed<handle_address>);
}

}  // namespace tvr::op
