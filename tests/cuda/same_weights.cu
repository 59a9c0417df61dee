// Works out the fixed-point weights of every pair of sides up to kSide on the GPU and on the host,
// whose sines may differ in the last bit. Prints a line for each filter: its pairs, and how many
// of them differ.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "core/fixed_point.h"

namespace {

using tvr::Axis;

constexpr int kSide = 512, kPairs = kSide * kSide;

// A change to any one weight changes it.
TVR_HD uint64_t fingerprint(const Axis& axis) {
  const int bits = tvr::fraction_bits(axis);
  uint64_t hash = bits;
  const auto add = [&](uint32_t value) { hash = (hash ^ value) * 0x9e3779b97f4a7c15; };
  for (int32_t output = 0; output < axis.outputs; ++output) {
    const tvr::FixedWeights weights(axis, output, bits);
    add(weights.window.first);
    for (int32_t j = weights.window.first; j < weights.window.end(); ++j) add(weights.at(j));
  }
  return hash;
}

__global__ void fingerprint_all(const Axis* axes, uint64_t* hashes) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  hashes[i] = fingerprint(axes[i]);
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

int differing_pairs(const tvr::Sampling& sampling) {
  std::vector<Axis> axes;
  for (int i = 0; i < kPairs; ++i) {
    axes.push_back(tvr::make_axis(i / kSide + 1, i % kSide + 1, {}, sampling));
  }
  Axis* device_axes;
  uint64_t* device_hashes;
  check(cudaMalloc(&device_axes, kPairs * sizeof(Axis)));
  check(cudaMalloc(&device_hashes, kPairs * sizeof(uint64_t)));
  check(cudaMemcpy(device_axes, axes.data(), kPairs * sizeof(Axis), cudaMemcpyDefault));
  fingerprint_all<<<kPairs / 128, 128>>>(device_axes, device_hashes);
  check(cudaGetLastError());
  std::vector<uint64_t> hashes(kPairs);
  check(cudaMemcpy(hashes.data(), device_hashes, kPairs * sizeof(uint64_t), cudaMemcpyDefault));
  check(cudaFree(device_axes));
  check(cudaFree(device_hashes));

  int differing = 0;
#pragma omp parallel for schedule(dynamic, kSide) reduction(+ : differing)
  for (int i = 0; i < kPairs; ++i) {
    if (hashes[i] == fingerprint(axes[i])) continue;
    std::fprintf(stderr, "%d to %d differs\n", axes[i].source, axes[i].outputs);
    ++differing;
  }
  return differing;
}

}  // namespace

int main() {
  for (const tvr_match match : {TVR_MATCH_PILLOW_13, TVR_MATCH_TORCHVISION}) {
    const bool pillow = match != TVR_MATCH_TORCHVISION;
    for (tvr_interpolation id = 0; tvr::mode_of(id).name != nullptr; ++id) {
      const tvr::Mode mode = tvr::mode_of(id);
      if (mode.radius == 0 || !(pillow || mode.in_torchvision)) continue;
      for (const bool antialias : {true, false}) {
        if (!antialias && (pillow || mode.needs_antialias)) continue;
        tvr::Sampling sampling{{}, match};
        sampling.interpolation = id;
        sampling.antialias = antialias;
        std::printf("%s, %s%s: %d of %d\n", pillow ? "Pillow" : "torchvision", mode.name,
                    antialias ? "" : " without antialias", differing_pairs(sampling), kPairs);
      }
    }
  }
}
