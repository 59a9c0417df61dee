#include "torch/aten/theirs.h"

#include <dlfcn.h>

#include <string>

namespace tvr::op::aten {
namespace {

// An at::Tensor is one counted pointer, and an AtenTensorHandle is its address. The destructor
// makes a function return this struct in the way that it returns the real one.
struct AtTensor {
  void* counted;
  ~AtTensor() {}
};

struct IntArrayRef {
  const int64_t* data;
  size_t size;
};

IntArrayRef ref(const Dims& dims) { return {dims.data(), dims.size()}; }

// In the Itanium C++ ABI, where S3_, S6_ and S8_ repeat a tensor, a list and an optional.
std::string symbol_of(const Op& op, bool backward, std::string_view device) {
  const std::string name = op.name_of(backward);
  std::string symbol = concat("_ZN2at", device.size(), device, name.size(), name, "ERKNS_6TensorE");
  if (op.pools() && backward) return symbol + "S3_";
  symbol += "N3c108ArrayRefIlEE";
  if (op.pools()) return symbol;
  symbol += concat(backward ? "S6_" : "", op.has_corners() ? "b" : "", "St8optionalIdE");
  for (int axis = 1; axis < op.axes; ++axis) symbol += "S8_";
  return symbol;
}

template <class... Parameters>
Tensor call(void* function, Parameters... arguments) {
  Tensor result;  // undefined, which holds no count
  reinterpret_cast<AtTensor*>(result.get())->counted =
      reinterpret_cast<AtTensor (*)(Parameters...)>(function)(arguments...).counted;
  return result;
}

}  // namespace

Theirs::Theirs(const Op& op, bool backward, std::string_view device)
    : op_(op),
      backward_(backward),
      function_(dlsym(RTLD_DEFAULT, symbol_of(op, backward, device).c_str())) {}

Tensor Theirs::operator()(const Arguments& given) const {
  const AtenTensorHandle source = given.source.get();
  if (op_.pools()) {
    return backward_ ? call(function_, source, given.input->get())
                     : call(function_, source, ref(given.size));
  }
  const auto with_factors = [&](auto... first) {
    const auto& factors = given.factors;
    if (op_.axes == 1) return call(function_, first..., factors[0]);
    if (op_.axes == 2) return call(function_, first..., factors[0], factors[1]);
    return call(function_, first..., factors[0], factors[1], factors[2]);
  };
  const auto with_corners = [&](auto... first) {
    return op_.has_corners() ? with_factors(first..., given.align_corners) : with_factors(first...);
  };
  return backward_ ? with_corners(source, ref(given.size), ref(given.input_shape))
                   : with_corners(source, ref(given.size));
}

}  // namespace tvr::op::aten
