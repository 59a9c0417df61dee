// Any bytes must be refused, or give libjpeg-turbo's pixels, whole and in a crop. Each array has an
// allocation of just its size, so that ASan sees any access beyond one.
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

// It needs FILE.
#include <jpeglib.h>

#include "api/caller.h"
#include "core/probe.h"
#include "cuda/jpeg/plan.h"

namespace {

using Bytes = std::vector<uint8_t>;
using tvr::cuda::decoder::Rectangle;

constexpr int64_t kMostPixels = 1 << 16;  // more would only be slower

void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "expected %s\n", what);
  std::abort();
}

tvr_jpeg pack(tvr_handle handle, const tvr_file& file, Bytes& packet) {
  tvr_jpeg jpeg;
  tvr::check(tvr_jpeg_pack(handle, &file, 1, packet.data(), packet.size(), &jpeg));
  packet = Bytes(packet.begin(), packet.begin() + jpeg.packet_size);
  return jpeg;
}

// As if on threads that each take a part of the file.
tvr_jpeg pack_in_parts(const tvr_file& file, Bytes& packet) {
  static const tvr_threads threads{
      [](void*) { return 7; },
      [](void*, int64_t n, void (*body)(int64_t, int64_t, void*), void* arg) { body(0, n, arg); },
      nullptr};
  static const tvr_handle handle = tvr::create_handle(&threads);
  tvr_probe_begin("jpeg.parts");
  const tvr_jpeg jpeg = pack(handle, file, packet);
  tvr_probe_begin(nullptr);
  return jpeg;
}

std::optional<Bytes> ours(const tvr_jpeg& jpeg, const Bytes& packet, Rectangle crop) {
  Bytes pixels(3 * crop.height * crop.width);
  std::vector<Bytes> arrays;
  int64_t used = 0;
  const auto take = [&](size_t size) {
    used += tvr::round_up(size, 16);
    return arrays.emplace_back(size, 0xa5).data();
  };
  const tvr::cuda::decoder::Job job{jpeg, packet.data(), crop, pixels.data()};
  tvr_jpeg_verdict verdict = -1;
  tvr::cuda::decoder::decode({&job, 1}, 0, take, &verdict, nullptr);
  expect(used <= jpeg.workspace_size, "workspace_size to suffice");
  return verdict == TVR_JPEG_OK ? std::optional(pixels) : std::nullopt;
}

Bytes libjpegs(const tvr_file& file) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct state;
  state.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { expect(false, "libjpeg to take what we take"); };
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&state);
  jpeg_mem_src(&state, static_cast<const uint8_t*>(file.data), file.size);
  jpeg_read_header(&state, true);
  state.out_color_space = JCS_RGB;
  jpeg_start_decompress(&state);
  Bytes pixels(3 * state.output_height * state.output_width);
  while (state.output_scanline < state.output_height) {
    uint8_t* row = &pixels[3 * state.output_scanline * state.output_width];
    jpeg_read_scanlines(&state, &row, 1);
  }
  jpeg_finish_decompress(&state);
  jpeg_destroy_decompress(&state);
  return pixels;
}

// The file's last bytes, which lie after its end as a rule, choose between the whole and a part.
Rectangle crop_for(const tvr_jpeg& jpeg, const uint8_t* last) {
  if (last[3] == 0xd9) return {0, 0, jpeg.height, jpeg.width};
  const int32_t top = last[0] % jpeg.height, left = last[1] % jpeg.width;
  return {top, left, 1 + last[2] % (jpeg.height - top), 1 + last[3] % (jpeg.width - left)};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const tvr_handle handle = tvr::create_handle(nullptr);
  const tvr_file file{data, size};
  tvr_jpeg bounds, checked;
  tvr::check(tvr_jpeg_check(&file, 1, &checked));
  tvr::check(tvr_jpeg_inspect(&file, 1, &bounds));
  Bytes packet(bounds.packet_size, 1), twin(bounds.packet_size, 2);
  const tvr_jpeg jpeg = pack(handle, file, packet), other = pack_in_parts(file, twin);
  expect(std::memcmp(&jpeg, &other, sizeof jpeg) == 0 && packet == twin, "threads to agree");
  expect(jpeg.verdict == checked.verdict, "a check to agree");
  expect(jpeg.workspace_size <= bounds.workspace_size, "a bound on the workspace");
  if (jpeg.verdict != TVR_JPEG_OK || int64_t{jpeg.height} * jpeg.width > kMostPixels) return 0;

  const Rectangle crop = crop_for(jpeg, data + size - 4);
  const std::optional<Bytes> pixels = ours(jpeg, packet, crop);
  const Bytes expected = libjpegs(file);  // it cannot fail, whatever the kernels find
  for (int32_t y = 0; pixels && y < crop.height; ++y) {
    expect(
        std::memcmp(&(*pixels)[3 * y * crop.width],
                    &expected[3 * ((crop.top + y) * jpeg.width + crop.left)], 3 * crop.width) == 0,
        "libjpeg's pixels");
  }
  return 0;
}
