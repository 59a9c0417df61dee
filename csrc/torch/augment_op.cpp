// The op that runs the augmentations of a fused pipeline.
#include <array>
#include <cstring>

#include "core/dtype.h"
#include "torch/images.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // `images` is a uint8 stack, and `operations` has the bytes of tvr_operations, on the CPU.
  // `Programs` in _fuse/augmenting/programs.py says what the rest means.
  m.def(
      "_augment(Tensor images, Tensor? operations, int[] counts, int channels, Tensor? lookup, "
      "int[] erasures, Tensor? values, bool channels_last, bool threads) -> Tensor");
}

namespace tvr::op {
namespace {

constexpr size_t kErasureFields = 6;

struct Augmenting {
  Tensor images;
  Optional<Tensor> operations;
  Dims counts;
  int64_t channels;
  Optional<Tensor> lookup;
  Dims erasures;
  Optional<Tensor> values;
  bool channels_last, threads;
};

std::vector<int32_t> narrowed(const Dims& numbers, const char* name) {
  for (const int64_t number : numbers) {
    require(number >= 0 && number <= INT32_MAX, name, " has ", number, ", which is out of range");
  }
  return {numbers.begin(), numbers.end()};
}

std::vector<tvr_operation> operations_of(const Augmenting& call, std::span<const int32_t> counts) {
  const std::span bytes = call.operations
                              ? dense_bytes(*call.operations, {TVR_DEVICE_CPU, -1}, "operations")
                              : std::span<char>();
  size_t total = 0;
  for (const int32_t count : counts) total += count;
  require(
      std::ssize(counts) == call.images.size(0) && bytes.size() == total * sizeof(tvr_operation),
      "counts must have an entry for each image, and add up to the operations");
  std::vector<tvr_operation> operations(total);
  std::ranges::copy(bytes, reinterpret_cast<char*>(operations.data()));
  return operations;
}

std::vector<tvr_erasure> erasures_of(const Augmenting& call, tvr_dtype dtype) {
  if (call.erasures.empty()) return {};
  require(call.erasures.size() % kErasureFields == 0 && call.values, "erasures need ",
          kErasureFields, " numbers each, and values");
  const std::vector<int32_t> numbers = narrowed(call.erasures, "erasures");
  std::span rest = dense_bytes(*call.values, place_of(call.images), "values");
  std::vector<tvr_erasure> erasures;
  for (auto n = numbers.begin(); n != numbers.end(); n += kErasureFields) {
    const tvr_erasure& box =
        erasures.emplace_back(tvr_erasure{n[0], n[1], n[2], n[3], n[4], n[5] != 0, rest.data()});
    const size_t pixels = box.per_pixel ? size_t{1} * box.height * box.width : 1;
    const size_t pixel_bytes = call.channels * element_size(dtype);
    require(pixels <= rest.size() / pixel_bytes, "values has too few for the erasures");
    rest = rest.subspan(pixels * pixel_bytes);
  }
  return erasures;
}

tvr_tensor describe_stack(const Tensor& stack, const char* name) {
  tvr_tensor described = describe(stack, name);
  set_images(described, stack.size(0), stack.stride(0));
  return described;
}

Tensor augment(const Augmenting& call) {
  require(call.images.dim() == 4 && (call.channels == 1 || call.channels == 3),
          "images must have shape [N, C, H, W], and channels must be 1 or 3");
  const Place place = place_of(call.images);
  const std::vector<int32_t> counts = narrowed(call.counts, "counts");
  const std::vector<tvr_operation> operations = operations_of(call, counts);
  const std::optional lookup =
      call.lookup ? std::optional(describe_lookup(*call.lookup)) : std::nullopt;
  const tvr_dtype dtype = lookup ? lookup->dtype : TVR_UINT8;
  const std::vector<tvr_erasure> erasures = erasures_of(call, dtype);

  const std::array shape{call.images.size(0), call.channels, call.images.size(2),
                         call.images.size(3)};
  const Tensor out = allocate(shape, dense_strides(shape, call.channels_last), dtype, place);
  const tvr_augmentation augmentation{describe_stack(call.images, "images"),
                                      describe_stack(out, "out"),
                                      operations.data(),
                                      counts.data(),
                                      lookup ? &*lookup : nullptr,
                                      erasures.data(),
                                      static_cast<int32_t>(erasures.size())};
  Workspace workspace(place);
  check(tvr_augment(handle(call.threads), current_stream(place), &workspace.allocator,
                    &augmentation));
  return out;
}

}  // namespace

TVR_KERNELS(m) { m.impl("_augment", boxed<augment>); }

}  // namespace tvr::op
