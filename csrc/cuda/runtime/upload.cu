#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/common/launch.cuh"

namespace tvr::cuda {

namespace {

template <int kPieces>
struct Parcel {
  int4 pieces[kPieces];
};

template <int kPieces>
__global__ void upload_kernel(const __grid_constant__ Parcel<kPieces> parcel, int4* to, int count) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  // Through the constant cache, threads that read different arguments would take turns.
  const int4* from = parcel.pieces;
#ifdef __CUDA_ARCH__
  asm("" : "+l"(from));
#endif
  if (i < count) to[i] = from[i];
}

// The two limits on the arguments of a launch, which takes longer the more there are.
constexpr int kSmallParcel = 4080 / sizeof(int4), kLargeParcel = 32736 / sizeof(int4);

}  // namespace

void launch_upload(std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream) {
  static_assert(kWorkspaceAlignment == sizeof(int4));
  Parcel<kLargeParcel> large{};
  auto* to = static_cast<int4*>(device);
  const int room = takes_long_arguments() ? kLargeParcel : kSmallParcel;
  int filled = 0;
  const auto send = [&] {
    const Geometry geometry{dim3(ceil_div(filled, kThreads)), kThreads, 0, stream};
    if (filled <= kSmallParcel) {
      Parcel<kSmallParcel> small;
      std::memcpy(&small, &large, sizeof small);
      start("upload", upload_kernel<kSmallParcel>, geometry, small, to, filled);
    } else {
      start("upload", upload_kernel<kLargeParcel>, geometry, large, to, filled);
    }
    to += std::exchange(filled, 0);
  };
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      if (filled == room) send();
      const size_t size = std::min(rest.size(), (room - filled) * sizeof(int4));
      std::memcpy(large.pieces + filled, rest.data(), size);
      filled += static_cast<int>(ceil_div(size, sizeof(int4)));
      rest = rest.subspan(size);
    }
  }
  send();
}

}  // namespace tvr::cuda
