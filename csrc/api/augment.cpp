// The entry point for augmentation.
#include <cmath>

#include "api/caller.h"
#include "api/context.h"
#include "api/request.h"
#include "cpu/backend.h"
#include "cuda/augment/plan.h"

using namespace tvr;
using namespace tvr::api;

namespace {

void check_images(const Tensor& in, const Tensor& out) {
  require(in.dtype == TVR_UINT8, "in: dtype must be uint8, got ", dtype_name(in.dtype));
  require(std::max(in.height, in.width) <= TVR_AUGMENT_MOST_SIDE, "in: a side must be at most ",
          int{TVR_AUGMENT_MOST_SIDE}, ", got ", in.height, "x", in.width);
  require(out.device == in.device, "out: the device differs from the input's");
  require(out.images == in.images && out.height == in.height && out.width == in.width,
          "out: must hold ", in.images, " images of ", in.height, "x", in.width, ", as in does");
  for (const auto& [channels, name] : {std::pair{in.channels, "in"}, {out.channels, "out"}}) {
    require(channels == 1 || channels == 3, name, ": must have 1 or 3 channels, got ", channels);
  }
}

void check_affine(const tvr_affine& affine, const Tensor& in, int64_t index) {
  const tvr_interpolation mode = affine.interpolation;
  require(mode == TVR_NEAREST || mode == TVR_LINEAR || mode == TVR_CUBIC, "operation ", index,
          ": interpolation must be nearest, linear or cubic, got ", mode);
  for (const double* m : {affine.matrix, affine.matrix + 3}) {
    const double reach = std::abs(m[0]) * in.width + std::abs(m[1]) * in.height + std::abs(m[2]);
    require(reach < int{TVR_AUGMENT_MOST_SIDE}, "operation ", index, ": the matrix may reach ",
            reach, " pixels, but must stay below ", int{TVR_AUGMENT_MOST_SIDE});
  }
}

void check_operation(const tvr_operation& operation, const Tensor& in, int64_t index) {
  const tvr_operation_kind kind = operation.kind;
  const float amount = operation.amount;
  require(kind >= 0 && kind <= TVR_AFFINE, "operation ", index, ": unknown kind ", kind);
  require(kind > TVR_HUE || std::isfinite(amount), "operation ", index,
          ": amount must be finite, got ", amount);
  require(kind != TVR_HUE || amount == clamp(std::floor(amount), 0.0f, 255.0f), "operation ", index,
          ": a hue's amount must be a whole number in [0, 255], got ", amount);
  if (kind == TVR_AFFINE) check_affine(operation.with.affine, in, index);
}

void check_erasures(std::span<const tvr_erasure> erasures, const Tensor& out) {
  for (size_t i = 0; i < erasures.size(); ++i) {
    const tvr_erasure& box = erasures[i];
    require(box.image >= (i > 0 ? erasures[i - 1].image : 0) && box.image < out.images, "erasure ",
            i, ": image ", box.image, " is out of range or out of order");
    require(std::min(box.top, box.left) >= 0 && std::min(box.height, box.width) > 0 &&
                box.height <= out.height - box.top && box.width <= out.width - box.left,
            "erasure ", i, ": its box is empty or not inside the image");
    const auto address = reinterpret_cast<uintptr_t>(box.values);
    require(address != 0 && address % element_size(out.dtype) == 0, "erasure ", i,
            ": values is null or not aligned");
  }
}

augment::Batch checked(const tvr_augmentation& given) {
  Tensor in = check_tensor(given.in, {"in"});
  const Tensor out = check_tensor(given.out, {"out"});
  check_images(in, out);
  if (in.channels == 1) in.view.c = 0;
  require(given.lookup != nullptr || out.dtype == TVR_UINT8,
          "out: without a lookup, dtype must be uint8, got ", dtype_name(out.dtype));
  tvr_request storing = make_request(TVR_NEAREST, false, TVR_MATCH_NONE);
  storing.lookup = given.lookup;
  const Request format = checked_format(storing, in, out);

  const std::span counts = check_array(given.counts, in.images, "counts");
  int64_t total = 0;
  for (const int32_t count : counts) {
    require(count >= 0, "counts must not be negative, got ", count);
    total += count;
  }
  const std::span operations = check_array(given.operations, total, "operations");
  for (int64_t i = 0; i < total; ++i) check_operation(operations[i], in, i);
  const std::span erasures = check_array(given.erasures, given.erasure_count, "erasures");
  check_erasures(erasures, out);
  return {in.device,    in.view,      out.view,
          in.images,    in.height,    in.width,
          out.channels, format.store, format.lookup_on_host,
          operations,   counts,       erasures};
}

}  // namespace

tvr_status tvr_augment(tvr_handle handle, void* stream, const tvr_allocator* allocator,
                       const tvr_augmentation* augmentation) {
  return guarded([&] {
    const tvr_context& context = deref(handle, "handle");
    const augment::Batch batch = checked(deref(augmentation, "augmentation"));
    check_stream(batch.device, stream);
    if (batch.device.type != TVR_DEVICE_CUDA) return cpu::augment(batch, context.threads);
    require(deref(allocator, "allocator").allocate != nullptr, "allocator: allocate is null");
    cuda::augmenter::run(batch, *allocator, stream);
  });
}
