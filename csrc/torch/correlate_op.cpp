// The op that filters the trailing dimensions of a tensor with one kernel.
#include "core/dtype.h"
#include "torch/bridge.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  m.def("correlate(Tensor input, Tensor kernel) -> Tensor");
}

namespace tvr::op {
namespace {

Dims result_sizes(DimsView input, DimsView kernel) {
  require(kernel.size() >= 1 && kernel.size() <= 3,
          "kernel must have 1, 2 or 3 dimensions, but has ", kernel.size());
  require(input.size() >= kernel.size(), "input must have at least the kernel's ", kernel.size(),
          " dimensions, but has ", input.size());
  Dims sizes(input.begin(), input.end());
  for (size_t back = 1; back <= kernel.size(); ++back) {
    const int64_t taps = kernel[kernel.size() - back];
    int64_t& size = sizes[sizes.size() - back];
    require(taps >= 1, "kernel is empty in dimension -", back);
    require(taps <= size, "kernel is larger than the input in dimension -", back, ": ", taps, " > ",
            size);
    size -= taps - 1;
  }
  return sizes;
}

// Fills `described` with the tensor as [N, C, H, W]: the last `rank` dimensions, and before them
// the others, merged where their strides allow. Returns false if more than four remain.
bool describe(const Tensor& tensor, size_t rank, tvr_dtype dtype, Place place,
              tvr_tensor& described) {
  const int64_t size = element_size(dtype);
  described = {tensor.data_ptr(),       place.type, place.index, dtype, TVR_NCHW, {1, 1, 1, 1},
               {size, size, size, size}};
  const DimsView sizes = sizes_of(tensor), strides = strides_of(tensor);
  size_t slot = 4;
  for (size_t d = sizes.size(); d-- > 0;) {
    const bool leading = d + rank < sizes.size();
    if (leading && sizes[d] == 1) continue;
    if (slot + rank < 4 && strides[d] * size == described.shape[slot] * described.strides[slot]) {
      described.shape[slot] *= sizes[d];
      continue;
    }
    if (slot-- == 0) return false;
    described.shape[slot] = sizes[d];
    if (sizes[d] > 1) described.strides[slot] = strides[d] * size;
  }
  return true;
}

// `in`, less the kernel's extent, with dense strides.
tvr_tensor describe_result(const Tensor& out, tvr_tensor in, const tvr_tensor& kernel) {
  in.data = out.data_ptr();
  for (int64_t d = 3, stride = element_size(in.dtype); d >= 0; stride *= in.shape[d--]) {
    in.shape[d] -= kernel.shape[d] - 1;
    in.strides[d] = stride;
  }
  return in;
}

// The C API takes extents below 2^31, so a longer one goes in halves.
void submit(tvr_tensor in, const tvr_tensor& kernel, tvr_tensor out, void* stream) {
  for (int d = 0; d < 4; ++d) {
    while (in.shape[d] > INT32_MAX && kernel.shape[d] < INT32_MAX / 2) {
      const int64_t half = out.shape[d] / 2, rest = out.shape[d] - half;
      out.shape[d] = half;
      in.shape[d] = half + kernel.shape[d] - 1;
      submit(in, kernel, out, stream);
      out.shape[d] = rest;
      in.shape[d] = rest + kernel.shape[d] - 1;
      in.data = static_cast<char*>(in.data) + half * in.strides[d];
      out.data = static_cast<char*>(out.data) + half * out.strides[d];
    }
  }
  check(tvr_correlate(handle(), stream, &in, &kernel, &out));
}

Tensor correlate(const Tensor& input, const Tensor& kernel) {
  const Dims sizes = result_sizes(sizes_of(input), sizes_of(kernel));
  using torch::headeronly::ScalarType;
  const ScalarType type = input.scalar_type();
  require(type == ScalarType::Float || type == ScalarType::Half || type == ScalarType::BFloat16,
          "input must be float32, float16 or bfloat16, got ", type);
  require(kernel.scalar_type() == type, "kernel has dtype ", kernel.scalar_type(),
          " but the input has ", type);
  const Place place = place_of(input);
  require(place_of(kernel) == place, "kernel is not on the input's device");
  const tvr_dtype dtype = dtype_of(input, "input");
  check_bytes(sizes_of(input), dtype, "input");
  Tensor out = allocate(sizes, dense_strides(sizes), dtype, place);
  if (out.numel() == 0) return out;

  const size_t rank = kernel.dim();
  const Tensor weights = addressable(kernel);
  Tensor source = addressable(input);
  tvr_tensor in, taps;
  describe(weights, rank, dtype, place, taps);
  if (!describe(source, rank, dtype, place, in)) {
    source = dense_copy(input);
    describe(source, rank, dtype, place, in);
  }
  submit(in, taps, describe_result(out, in, taps), current_stream(place));
  return out;
}

}  // namespace

TVR_KERNELS(m) { m.impl("correlate", boxed<correlate>); }

}  // namespace tvr::op
