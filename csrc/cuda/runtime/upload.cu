#include <algorithm>
#include <cstring>

#include "cuda/common/launch.cuh"

namespace tvr::cuda {
namespace {

constexpr int kTaskWords = sizeof(Task) / 4;
using Words = uint32_t[kTaskWords];
static_assert(kTaskWords <= UINT8_MAX);

// A launch takes longer the more arguments it has, and two thirds of a task's words are usually the
// same throughout a batch. So a parcel holds those once.
struct Label {
  uint32_t* to;
  int32_t tasks, others;  // `others` counts the words after the tasks
  int32_t width;          // the words in which tasks differ
  Words shared;
  uint8_t places[kTaskWords];  // of each word among those that differ, from 1; or 0
};

template <int kBytes>
struct Parcel : Label {
  static constexpr int kRoom = (kBytes - sizeof(Label)) / 4;
  uint32_t words[kRoom];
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
  if (other < 0) {
    const int task = i / kTaskWords, word = i % kTaskWords, place = parcel->places[word];
    given.to[i] = place > 0 ? parcel->words[task * given.width + place - 1] : parcel->shared[word];
  } else if (other < given.others) {
    given.to[i] = parcel->words[given.tasks * given.width + other];
  }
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
  int width = 0, filled = 0;
  for (int i = 0; i < kTaskWords; ++i) {
    if (differences[i] == 0) continue;
    differing[width++] = i;
    large.places[i] = large.width = width;
  }

  const auto send = [&] {
    const int count = large.tasks * kTaskWords + large.others;
    const Geometry geometry{dim3(ceil_div(count, kThreads)), kThreads, 0, stream};
    if (filled <= SmallParcel::kRoom) {
      SmallParcel small{large, {}};
      std::copy_n(large.words, filled, small.words);
      start("upload", upload_kernel<SmallParcel>, geometry, small);
    } else {
      start("upload", upload_kernel<LargeParcel>, geometry, large);
    }
    large.to += count;
    filled = large.tasks = large.others = 0;
  };
  const int room = takes_long_arguments() ? LargeParcel::kRoom : SmallParcel::kRoom;
  for (const Task& task : tasks) {
    if (filled + width > room) send();
    for (int i = 0; i < width; ++i) large.words[filled + i] = task.as<Words>()[differing[i]];
    filled += width;
    ++large.tasks;
  }
  constexpr int kUnit = kWorkspaceAlignment / 4;
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      if (filled + kUnit > room) send();
      const size_t size = std::min(rest.size(), (room - filled) / kUnit * kWorkspaceAlignment);
      std::memcpy(large.words + filled, rest.data(), size);
      const int count = ceil_div(size, kWorkspaceAlignment) * kUnit;
      filled += count;
      large.others += count;
      rest = rest.subspan(size);
    }
  }
  send();
}

}  // namespace tvr::cuda
