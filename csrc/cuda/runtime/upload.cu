#include <algorithm>
#include <bit>
#include <cstring>

#include "cuda/common/launch.cuh"

namespace tvr::cuda {
namespace {

constexpr int kTaskWords = sizeof(Task) / 4;
using Words = uint32_t[kTaskWords];

// Each launch takes time, and so does each of its arguments. Throughout a batch, most of a task's
// words are usually the same, and so are the high bytes of the others. A parcel holds those once.
struct Label {
  uint32_t* to;
  int32_t tasks, others;  // `others` counts the words after the tasks
  Words shared;
  // Where each word's own low bytes start, among a task's. The last is how many those are.
  uint16_t starts[kTaskWords + 1];

  TVR_HD int width() const { return starts[kTaskWords]; }
};

template <int kBytes>
struct Parcel : Label {
  static constexpr int kRoom = kBytes - sizeof(Label);
  uint8_t bytes[kRoom];
};

// The two limits on the arguments of a launch.
using SmallParcel = Parcel<4088>;
using LargeParcel = Parcel<32760>;

template <class Sized>
__global__ void upload_kernel(const __grid_constant__ Sized given) {
  // Through the constant cache, threads that read different arguments would take turns.
  const Sized* parcel = &given;
#ifdef __CUDA_ARCH__
  asm("" : "+l"(parcel));
#endif
  const int i = blockIdx.x * kThreads + threadIdx.x, other = i - given.tasks * kTaskWords;
  if (other >= given.others) return;
  uint32_t value = 0;
  int first = given.tasks * given.width() + 4 * other, count = 4;
  if (other < 0) {
    const int word = i % kTaskWords;
    value = parcel->shared[word];
    first = i / kTaskWords * given.width() + parcel->starts[word];
    count = parcel->starts[word + 1] - parcel->starts[word];
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (k < count)
      value = (value & ~(0xffu << 8 * k)) | uint32_t{parcel->bytes[first + k]} << 8 * k;
  }
  given.to[i] = value;
}

}  // namespace

void launch_upload(std::span<const Task> tasks,
                   std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream) {
  LargeParcel large{};
  large.to = static_cast<uint32_t*>(device);
  if (!tasks.empty()) std::memcpy(large.shared, tasks.data(), sizeof(Task));
  Words differences{1}, differing;  // a task takes some room, whatever the others hold
  for (const Task& task : tasks) {
    for (int i = 0; i < kTaskWords; ++i) differences[i] |= task.as<Words>()[i] ^ large.shared[i];
  }
  int words = 0, filled = 0;
  for (int i = 0; i < kTaskWords; ++i) {
    large.starts[i + 1] = large.starts[i] + ceil_div(std::bit_width(differences[i]), 8);
    if (differences[i] != 0) differing[words++] = i;
  }

  const auto send = [&] {
    const int count = large.tasks * kTaskWords + large.others;
    const Geometry geometry{dim3(ceil_div(count, kThreads)), kThreads, 0, stream};
    if (filled <= SmallParcel::kRoom) {
      SmallParcel small{large, {}};
      std::copy_n(large.bytes, filled, small.bytes);
      start("upload", upload_kernel<SmallParcel>, geometry, small);
    } else {
      start("upload", upload_kernel<LargeParcel>, geometry, large);
    }
    large.to += count;
    filled = large.tasks = large.others = 0;
  };
  const int room = takes_long_arguments() ? LargeParcel::kRoom : SmallParcel::kRoom;
  for (const Task& task : tasks) {
    // Whole words are quicker to copy. Each overwrites what is too much of the one before.
    if (filled + large.width() + 4 > room) send();
    for (const uint32_t i : std::span(differing, words)) {
      std::memcpy(large.bytes + filled + large.starts[i], &task.as<Words>()[i], 4);
    }
    filled += large.width();
    ++large.tasks;
  }
  constexpr int kUnit = kWorkspaceAlignment;
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      if (filled + kUnit > room) send();
      const size_t size = std::min<size_t>(rest.size(), (room - filled) / kUnit * kUnit);
      std::memcpy(large.bytes + filled, rest.data(), size);
      filled += round_up(size, kUnit);
      large.others += round_up(size, kUnit) / 4;
      rest = rest.subspan(size);
    }
  }
  send();
}

}  // namespace tvr::cuda
