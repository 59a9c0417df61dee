// The launchers, one to a .cu file. Each only enqueues its kernel.
#pragma once

#include <cstddef>
#include <span>

#include "cuda/plan.h"

namespace tvr::cuda {

// The tasks of one launch. `device` is null if the one task is to travel as a kernel argument.
struct Work {
  const Task* host;
  const Task* device;
  const uint32_t* first_blocks;  // on the device
  int32_t count;
  Store store;  // with `mean` and `std` on the device
  void* stream;
};

// Copies `pieces` of host memory to `device`, one after another, each from a multiple of 16 bytes.
// They travel inside kernel arguments: unlike a memcpy, that neither waits nor reads the host's
// memory again when a captured graph replays.
void launch_upload(std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream);

// Writes the tables of all tasks that have them in the workspace.
void launch_tables(const Work& work);

void launch_gather(const Work& work, const Launch& launch);
void launch_march(const Work& work, const Launch& launch);
void launch_funnel(const Work& work, const Launch& launch);
void launch_direct(const Work& work, const Launch& launch);  // also kGeneral and kTeam

}  // namespace tvr::cuda
