// The store step for bytes. Whatever it does to them is a table of 256 entries for each channel.
#pragma once

#include "cpu/isa/isa.h"
#include "cpu/scratch.h"

namespace tvr::cpu {

// The store step of a route that makes bytes for a later step.
inline constexpr Store kKeepBytes{TVR_UINT8, TVR_UINT8, 1, nullptr, nullptr};

class Lookup {
 public:
  Lookup(const Isa& isa, const Store& store);

  // Stores `count` bytes of one channel, `step` elements apart.
  void write(const uint8_t* bytes, int64_t count, int32_t channel, void* target, int64_t step);

 private:
  static constexpr int kKeptChannels = 4;

  const void* entries(int32_t channel);

  Store store_;
  LookupKernel kernel_;
  int size_class_;  // log2 of an element's bytes
  // If the store has no table, those of the latest channels are made from it.
  int32_t channels_[kKeptChannels];
  Scratch<std::byte> made_;
};

}  // namespace tvr::cpu
