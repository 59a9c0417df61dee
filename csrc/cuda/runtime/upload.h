// Descriptors on their way to the workspace.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

namespace tvr::cuda {

// Copies `pieces` of host memory to `device`, one after another, each from a multiple of 16 bytes.
// They travel inside kernel arguments: unlike a memcpy, that neither waits nor reads the host's
// memory again when a captured graph replays.
void launch_upload(std::initializer_list<std::span<const std::byte>> pieces, void* device,
                   void* stream);

}  // namespace tvr::cuda
