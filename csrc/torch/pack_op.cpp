// The op that copies images from host memory into a staging buffer, on torch's threads.
#include <torch/csrc/stable/ops.h>

#include <algorithm>
#include <cstring>

#include "torch/bridge.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // The bytes of each tensor, from its first element to its last, go to `buffer` from its place in
  // `starts`. Those that would fall outside it are left out.
  m.def("_pack(Tensor(a!) buffer, Tensor[] tensors, int[] starts) -> ()");
}

namespace tvr::op {
namespace {

constexpr int64_t kLeastBytesPerThread = 128 << 10;

void pack(const Tensor& buffer, const std::vector<Tensor>& tensors, const Dims& starts) {
  require(buffer.is_contiguous(), "buffer must be contiguous");
  require(starts.size() == tensors.size(), "starts has ", starts.size(), " values for ",
          tensors.size(), " tensors");
  std::vector<std::span<char>> sources;
  for (const Tensor& tensor : tensors) sources.push_back(bytes_spanned(tensor));
  const std::span<char> target = bytes_spanned(buffer);
  torch::stable::parallel_for(
      0, std::ssize(target), kLeastBytesPerThread, [&](int64_t begin, int64_t end) {
        for (size_t i = 0; i < sources.size(); ++i) {
          if (starts[i] >= end) continue;
          const int64_t first = std::max(begin, starts[i]);
          const int64_t last = std::min(end, starts[i] + std::ssize(sources[i]));
          if (first < last)
            std::memcpy(&target[first], &sources[i][first - starts[i]], last - first);
        }
      });
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CPU, m) { m.impl("_pack", boxed<pack>); }

}  // namespace tvr::op
