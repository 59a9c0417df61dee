// Plans the decoding of a call's JPEG files, and enqueues it.
#pragma once

#include <functional>
#include <span>

#include "cuda/jpeg/task.h"

namespace tvr::cuda::decoder {

// A file that has passed the C API's checks.
struct Job {
  tvr_jpeg jpeg;
  const uint8_t* packet;
  Rectangle crop;
  uint8_t* out;
};

// Hands out one piece of the workspace after another, each aligned to a chunk.
using Take = std::function<void*(size_t bytes)>;

// What a file adds to the workspace of any call, if its stream is no longer than `jpeg` says.
size_t workspace_bound(const tvr_jpeg& jpeg);

// `take` is called for all the memory before anything is enqueued.
void decode(std::span<const Job> jobs, int32_t device, const Take& take, tvr_jpeg_verdict* verdicts,
            void* stream);

}  // namespace tvr::cuda::decoder
