#include "cpu/lookup/lookup.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/probe.h"

namespace tvr::cpu {
namespace {

template <int kSize>
void look_up(const uint8_t* bytes, int64_t count, const char* entries, char* target, int64_t step) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * step * kSize, entries + size_t{bytes[i]} * kSize, kSize);
  }
}

// By value, so that the compiler can take the choice of types out of the loop.
[[gnu::flatten]] void tabulate(Store store, int32_t channel, void* __restrict entries) {
  store.from = TVR_UINT8;
  for (int byte = 0; byte < 256; ++byte) store(byte, channel, entries, byte);
}

}  // namespace

Lookup::Lookup(const Isa& isa, const Store& store)
    : store_(store),
      kernel_(isa.lookup),
      size_class_(std::countr_zero<unsigned>(element_size(store.to))) {
  std::ranges::fill(channels_, -1);
  probe::note(kernel_.name);
}

const void* Lookup::entries(int32_t channel) {
  if (store_.lookup != nullptr) {
    const int64_t first = int64_t{channel} * store_.lookup_pitch;
    return static_cast<const char*>(store_.lookup) + (first << size_class_);
  }
  if (store_.mean == nullptr) channel = 0;  // all are alike
  const int slot = channel % kKeptChannels;
  const int64_t bytes = 256 << size_class_;
  std::byte* made = made_.reserve(kKeptChannels * bytes) + slot * bytes;
  if (channels_[slot] != channel) tabulate(store_, channel, made);
  channels_[slot] = channel;
  return made;
}

void Lookup::write(const uint8_t* bytes, int64_t count, int32_t channel, void* target,
                   int64_t step) {
  if (!store_.converts() && step == 1) return void(std::memcpy(target, bytes, count));
  const void* table = entries(channel);
  if (const auto kernel = kernel_.by_size[size_class_]; kernel != nullptr && step == 1) {
    return kernel(bytes, count, table, target);
  }
  constexpr decltype(&look_up<1>) by_size[] = {look_up<1>, look_up<2>, look_up<4>, look_up<8>};
  by_size[size_class_](bytes, count, static_cast<const char*>(table), static_cast<char*>(target),
                       step);
}

}  // namespace tvr::cpu
