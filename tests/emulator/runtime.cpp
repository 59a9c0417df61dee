// The emulated device.
#include "cuda/runtime/runtime.h"

#include <cuda_runtime.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

dim3 threadIdx, blockIdx, gridDim;

namespace {

struct Card {
  std::string_view name;
  tvr::cuda::Gpu gpu;
  size_t shared_limit;  // of a block, less a kilobyte for its static memory
  size_t argument_limit = 32764;
};

// TVRESIZE_EMULATED_GPU names one. The first has so few multiprocessors that small test images get
// the large tiles that only large images get on a real GPU.
constexpr Card kCards[] = {
    {"", {1, 64 << 10, 80}, 98 << 10},
    {"T4 with driver 525", {40, 64 << 10, 75}, 63 << 10, 4096},
    {"A100", {108, 164 << 10, 80}, 162 << 10},
    {"RTX 4090", {128, 100 << 10, 89}, 98 << 10},
    {"part of an H100", {5, 228 << 10, 90}, 226 << 10},
};

const Card& card() {
  static const char* name = std::getenv("TVRESIZE_EMULATED_GPU");
  static const Card* found = std::ranges::find(kCards, name != nullptr ? name : "", &Card::name);
  if (found == std::end(kCards)) std::abort();
  return *found;
}

constexpr int kMaxThreads = 512;
constexpr size_t kStackBytes = 256 << 10, kSharedUnasked = 48 << 10;
thread_local size_t granted = kSharedUnasked;
constexpr char kPoison = -1;  // a NaN in any floating type

struct Copy {
  int4* to;
  int4 value;
  int later_groups = -1;  // that were committed after its own
};

// swapcontext makes a system call, so it only starts each coroutine; _longjmp does the switching.
struct Thread {
  enum State { kReady, kAtShuffle, kAtBarrier, kDone } state = kDone;
  std::vector<char> stack;
  jmp_buf place;
  double offered, shown;
  std::vector<Copy> copies;
};

struct Barrier {
  int arrivals = 0, arrived = 0;
  uint32_t phase = 0;
  std::vector<Copy> copies;
};

Thread threads[kMaxThreads];
std::map<uint32_t, Barrier> barriers;
bool moved;  // whether any thread has got past a barrier in this round
jmp_buf scheduler;
const std::function<void()>* body;
char* shared;

// It ends at an unreadable page, but for its alignment.
char* poisoned_shared_memory(size_t bytes) {
  constexpr size_t kRoom = 256 << 10;
  static char* const end = [] {
    void* const pages = mmap(nullptr, 2 * kRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(pages, kRoom, PROT_READ | PROT_WRITE) != 0) std::abort();
    return static_cast<char*>(pages) + kRoom;
  }();
  char* const begin = end - (bytes + 15) / 16 * 16;
  std::fill(begin, end, kPoison);
  return begin;
}

void suspend(Thread::State state) {
  Thread& thread = threads[threadIdx.x];
  thread.state = state;
  if (_setjmp(thread.place) == 0) _longjmp(scheduler, 1);
}

// A warp's threads all stop at least once, so that they get past it together.
template <class Predicate>
void wait_until(Predicate holds) {
  do suspend(Thread::kAtBarrier);
  while (!holds());
  moved = true;
}

void arrive_at(Barrier& barrier) {
  if (++barrier.arrived < barrier.arrivals) return;
  barrier.arrived = 0;
  ++barrier.phase;
}

void thread_main() {
  for (;;) {
    suspend(Thread::kDone);
    (*body)();
  }
}

void resume(unsigned index) {
  threadIdx.x = index;
  Thread& thread = threads[index];
  if (_setjmp(scheduler) != 0) return;
  if (!thread.stack.empty()) _longjmp(thread.place, 1);
  thread.stack.resize(kStackBytes);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {thread.stack.data(), 0, kStackBytes};
  makecontext(&context, thread_main, 0);
  setcontext(&context);
}

// Runs a warp until each of its threads is at a barrier or done.
void run_warp(unsigned first) {
  for (int shuffling = 32; shuffling > 0;) {
    shuffling = 0;
    for (unsigned i = first; i < first + 32; ++i) threads[i].shown = threads[i].offered;
    for (unsigned i = first; i < first + 32; ++i) {
      if (threads[i].state != Thread::kDone) resume(i);
      shuffling += threads[i].state == Thread::kAtShuffle;
    }
    if (shuffling % 32 != 0) std::abort();  // the kernels shuffle among whole warps only
  }
}

void run_block(unsigned size, size_t shared_bytes) {
  shared = poisoned_shared_memory(shared_bytes);
  for (unsigned i = 0; i < size; ++i) {
    if (threads[i].stack.empty()) resume(i);
    threads[i].state = Thread::kReady;
    threads[i].copies.clear();
  }
  const auto waits = [](const Thread& thread) { return thread.state == Thread::kAtBarrier; };
  barriers.clear();
  moved = true;  // by starting
  do {
    for (unsigned first = 0; first < size; first += 32) run_warp(first);
    if (!std::exchange(moved, false)) std::abort();  // a deadlock
  } while (std::any_of(threads, threads + size, waits));
}

}  // namespace

void grant_shared_bytes(size_t bytes) {
  if (bytes > card().shared_limit) std::abort();
  granted = bytes;
}

void run_grid(const cudaLaunchConfig_t& config, size_t argument_bytes,
              const std::function<void()>& thread) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  if (argument_bytes > card().argument_limit) std::abort();
  const size_t limit = std::exchange(granted, kSharedUnasked);
  if (config.dynamicSmemBytes > limit || config.blockDim.x > kMaxThreads) std::abort();
  body = &thread;
  gridDim = config.gridDim;
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        run_block(config.blockDim.x, config.dynamicSmemBytes);
      }
    }
  }
}

char* dynamic_shared() { return shared; }

void emulator::hold_back(int4* copied) {
  threads[threadIdx.x].copies.push_back({copied, std::exchange(*copied, {-1, -1, -1, -1})});
}

void emulator::commit() {
  for (Copy& copy : threads[threadIdx.x].copies) ++copy.later_groups;
}

void emulator::deliver(int pending_groups) {
  std::erase_if(threads[threadIdx.x].copies, [&](const Copy& copy) {
    const bool due = copy.later_groups >= pending_groups;
    if (due) *copy.to = copy.value;
    return due;
  });
}

void emulator::sync_threads(int number, int count) {
  static Barrier numbered[16];
  Barrier& barrier = numbered[number];
  barrier.arrivals = count;
  const uint32_t phase = barrier.phase;
  arrive_at(barrier);
  wait_until([&] { return barrier.phase != phase; });
}

void emulator::open_barrier(uint32_t address, int arrivals) { barriers[address] = {arrivals}; }

void emulator::arrive(uint32_t address) { arrive_at(barriers.at(address)); }

void emulator::wait(uint32_t address, uint32_t parity) {
  Barrier& barrier = barriers.at(address);
  wait_until([&] { return barrier.phase % 2 != parity; });
  for (const Copy& copy : std::exchange(barrier.copies, {})) *copy.to = copy.value;
}

void emulator::expect_copies(uint32_t address) {
  for (const Copy& copy : std::exchange(threads[threadIdx.x].copies, {})) {
    barriers.at(address).copies.push_back(copy);
  }
}

void emulator::multiply(const uint32_t* a, bool signed_a, uint32_t b, bool signed_b, int32_t* c) {
  if (card().gpu.capability < 80) std::abort();
  static int16_t rows[16][16], columns[8][16];  // warps run one at a time between barriers
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const auto spread = [&](uint32_t word, bool is_signed, int16_t* to) {
    for (int i = 0; i < 4; ++i, word >>= 8) to[4 * t + i] = is_signed ? int8_t(word) : uint8_t(word);
  };
  for (int h = 0; h < 2; ++h) spread(a[h], signed_a, rows[g + 8 * h]);
  spread(b, signed_b, columns[g]);
  __syncwarp();
  for (int i = 0; i < 4; ++i) {
    int32_t sum = 0;
    for (int k = 0; k < 16; ++k) sum += rows[g + i / 2 * 8][k] * columns[2 * t + i % 2][k];
    c[i] = static_cast<uint32_t>(c[i]) + sum;
  }
  __syncwarp();
}

void __syncthreads() {
  wait_until([] { return true; });
}

bool __syncthreads_or(bool predicate) {
  static bool any;
  __syncthreads();
  any = false;
  __syncthreads();
  any |= predicate;
  __syncthreads();
  return any;
}

double value_of_lane(double mine, int lane) {
  threads[threadIdx.x].offered = mine;
  suspend(Thread::kAtShuffle);
  return threads[threadIdx.x / 32 * 32 + lane].shown;
}

namespace tvr {

bool cuda::can_address(tvr_device_type) { return true; }
cuda::Gpu cuda::describe_gpu(int32_t) { return card().gpu; }
bool cuda::takes_long_arguments() { return card().argument_limit > 4096; }
cuda::DeviceGuard::DeviceGuard(int32_t) {}
cuda::DeviceGuard::~DeviceGuard() {}
void cuda::check_launch(const char*) {}

}  // namespace tvr
