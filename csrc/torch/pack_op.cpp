// The op that copies images from host memory into a staging buffer, on torch's threads.
#include <torch/csrc/stable/ops.h>

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/portability.h"
#include "torch/bridge.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // The bytes of each tensor, from its first element to its last, go to `buffer` from its place in
  // `starts`. Those that would fall outside it are left out.
  m.def("_pack(Tensor(a!) buffer, Tensor[] tensors, int[] starts) -> ()");
}

namespace tvr::op {
namespace {

constexpr int64_t kPage = 4096, kLeastPagesPerThread = 32;

// Only the GPU reads the copy, so it goes past the processor's caches where it can.
void copy(char* to, const char* from, int64_t bytes) {
  int64_t done = 0;
#ifdef __SSE2__
  if (reinterpret_cast<uintptr_t>(to) % sizeof(__m128i) == 0) {
#pragma GCC unroll 4
    for (; bytes - done >= int64_t{sizeof(__m128i)}; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

void pack(const Tensor& buffer, const std::vector<Tensor>& tensors, const Dims& starts) {
  require(buffer.is_contiguous(), "buffer must be contiguous");
  require(starts.size() == tensors.size(), "starts has ", starts.size(), " values for ",
          tensors.size(), " tensors");
  std::vector<std::span<char>> sources;
  for (const Tensor& tensor : tensors) sources.push_back(bytes_spanned(tensor));
  const std::span<char> target = bytes_spanned(buffer);
  const int64_t size = std::ssize(target);
  torch::stable::parallel_for(
      0, ceil_div(size, kPage), kLeastPagesPerThread, [&](int64_t first_page, int64_t end_page) {
        const int64_t begin = first_page * kPage, end = std::min(end_page * kPage, size);
        for (size_t i = 0; i < sources.size(); ++i) {
          if (starts[i] >= end) continue;
          const int64_t first = std::max(begin, starts[i]);
          const int64_t last = std::min(end, starts[i] + std::ssize(sources[i]));
          if (first < last) copy(&target[first], &sources[i][first - starts[i]], last - first);
        }
      });
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { m.impl("_pack", boxed<pack>); }

}  // namespace tvr::op
