#include "torch/bridge.h"

#include <sys/mman.h>
#include <torch/csrc/stable/ops.h>

#include <array>

#include "core/dtype.h"
#include "core/strides.h"

// Weak, so that the library also loads under a CPU-only torch.
extern "C" __attribute__((weak)) AOTITorchError
aoti_torch_get_current_cuda_stream(int32_t device_index, void** stream);

namespace tvr::op {
namespace {

// Torch's code for each tvr_dtype.
const std::array<int32_t, kDtypeCount>& torch_dtypes() {
  static const std::array<int32_t, kDtypeCount> codes = {
      aoti_torch_dtype_uint8(),   aoti_torch_dtype_uint16(),   aoti_torch_dtype_int16(),
      aoti_torch_dtype_float16(), aoti_torch_dtype_bfloat16(), aoti_torch_dtype_float32(),
      aoti_torch_dtype_float64(), aoti_torch_dtype_int8(),     aoti_torch_dtype_int32(),
      aoti_torch_dtype_int64(),   aoti_torch_dtype_bool()};
  return codes;
}

int32_t dtype_code(const Tensor& tensor) {
  int32_t code = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(tensor.get(), &code));
  return code;
}

std::optional<tvr_dtype> find_dtype(int32_t code) {
  const auto& codes = torch_dtypes();
  const auto found = std::ranges::find(codes, code);
  if (found == codes.end()) return std::nullopt;
  return static_cast<tvr_dtype>(found - codes.begin());
}

tvr_dtype require_dtype(int32_t code, const char* name) {
  const auto dtype = find_dtype(code);
  require(
      dtype.has_value(), name, ": dtype ", static_cast<torch::headeronly::ScalarType>(code),
      " is not supported; use uint8, uint16, int8 to int64, float16, bfloat16, float32, float64 "
      "or bool");
  return *dtype;
}

constexpr tvr_threads kTorchsThreads{
    [](void*) { return static_cast<int32_t>(torch::stable::get_num_threads()); },
    [](void*, int64_t n, void (*body)(int64_t, int64_t, void*), void* arg) {
      TORCH_ERROR_CODE_CHECK(torch_parallel_for(0, n, 1, body, arg));
    },
    nullptr};

double bytes_of(DimsView sizes, tvr_dtype dtype) {
  double bytes = element_size(dtype);
  for (const int64_t size : sizes) bytes *= static_cast<double>(size);
  return bytes;
}

// From this size on, malloc always maps new memory. Its page faults would take longer than the
// resize.
constexpr int64_t kLeastHugeBytes = 32 << 20, kHugePage = 2 << 20;

void ask_for_huge_pages(std::span<char> memory) {
  const auto address = reinterpret_cast<intptr_t>(memory.data());
  const int64_t skipped = round_up(address, kHugePage) - address;
  madvise(&memory[skipped], (memory.size() - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

tvr_handle handle(bool threads) {
  static const tvr_handle borrowing = create_handle(&kTorchsThreads),
                          serial = create_handle(nullptr);
  return threads ? borrowing : serial;
}

Place place_of(const Tensor& tensor) {
  if (tensor.is_cpu()) return {TVR_DEVICE_CPU, -1};
  require(tensor.is_cuda(), "only CPU and CUDA tensors are supported");
  return {TVR_DEVICE_CUDA, tensor.get_device_index()};
}

std::optional<tvr_dtype> find_dtype(const Tensor& tensor) { return find_dtype(dtype_code(tensor)); }

tvr_dtype dtype_of(const Tensor& tensor, const char* name) {
  return require_dtype(dtype_code(tensor), name);
}

tvr_dtype dtype_of(torch::headeronly::ScalarType type, const char* name) {
  namespace abi = torch::stable::detail;
  return require_dtype(abi::to<int32_t>(abi::from(type)), name);
}

std::span<char> bytes_spanned(const Tensor& tensor) {
  const DimsView sizes = sizes_of(tensor), strides = strides_of(tensor);
  int64_t elements = 1;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 0) return {};
    elements += (sizes[d] - 1) * strides[d];
  }
  return {static_cast<char*>(tensor.data_ptr()), elements * tensor.element_size()};
}

std::span<char> dense_bytes(const Tensor& tensor, Place place, const char* name) {
  require(tensor.is_contiguous() && place_of(tensor) == place, name,
          " is not contiguous, or is on the wrong device");
  return bytes_spanned(tensor);
}

bool ranges_meet(const Tensor& a, const Tensor& b) {
  const std::span<char> one = bytes_spanned(a), other = bytes_spanned(b);
  const std::less<> before;
  return before(one.data(), other.data() + other.size()) &&
         before(other.data(), one.data() + one.size());
}

void* current_stream(Place place) {
  void* stream = nullptr;
  if (place.type == TVR_DEVICE_CUDA) {
    require(aoti_torch_get_current_cuda_stream != nullptr, "this torch was built without CUDA");
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(place.index, &stream));
  }
  return stream;
}

Tensor image_within(const Tensor& memory, int64_t start, int64_t channels, int64_t height,
                    int64_t width) {
  require(memory.is_contiguous() && find_dtype(memory) == TVR_UINT8 && channels <= 3 &&
              std::min({start, channels, height, width}) >= 0 &&
              start + 3.0 * height * width <= memory.numel(),
          "an image does not lie within the bytes that hold it");
  const int64_t sizes[] = {channels, height, width}, strides[] = {1, 3 * width, 3};
  AtenTensorHandle view = nullptr;
  TORCH_ERROR_CODE_CHECK(
      aoti_torch__reinterpret_tensor(memory.get(), 3, sizes, strides, start, &view));
  return Tensor(view);
}

Tensor allocate(DimsView sizes, DimsView strides, tvr_dtype dtype, Place place) {
  const int32_t device =
      place.type == TVR_DEVICE_CUDA ? aoti_torch_device_type_cuda() : aoti_torch_device_type_cpu();
  AtenTensorHandle tensor = nullptr;
  const AOTITorchError error =
      aoti_torch_empty_strided(static_cast<int64_t>(sizes.size()), sizes.data(), strides.data(),
                               torch_dtypes()[dtype], device, place.index, &tensor);
  if (error != AOTI_TORCH_SUCCESS) {
    // Torch's C shim keeps neither the type nor the text of its exception.
    fail(TVR_ERROR_OUT_OF_MEMORY, place.type == TVR_DEVICE_CUDA ? "CUDA" : "CPU",
         " out of memory: could not allocate ", bytes_of(sizes, dtype) / (1 << 20), " MiB");
  }
  const Tensor result(tensor);
  if (place.type == TVR_DEVICE_CPU && bytes_of(sizes, dtype) >= kLeastHugeBytes) {
    ask_for_huge_pages(bytes_spanned(result));
  }
  return result;
}

void check_bytes(DimsView sizes, tvr_dtype dtype, const char* name) {
  require(bytes_of(sizes, dtype) <= kMaxBytes, name, " is too large: it has more than 2^60 bytes");
}

Dims dense_strides(DimsView sizes, bool interleaved, size_t axes) {
  Dims strides(sizes.size());
  int64_t step = 1;
  const auto place = [&](size_t d) {
    strides[d] = step;
    require(!__builtin_mul_overflow(step, std::max<int64_t>(sizes[d], 1), &step),
            "the result is too large: its size overflows 64 bits");
  };
  const size_t channel = sizes.size() - axes - 1;
  if (interleaved) place(channel);
  for (size_t d = sizes.size(); d-- > 0;) {
    if (!interleaved || d != channel) place(d);
  }
  return strides;
}

bool is_addressable(const Tensor& tensor) {
  return strides_nest(sizes_of(tensor), strides_of(tensor));
}

Tensor addressable(const Tensor& tensor) {
  return is_addressable(tensor) ? tensor : dense_copy(tensor);
}

Tensor dense_copy(const Tensor& tensor) {
  const DimsView sizes = sizes_of(tensor);
  Tensor copy = allocate(sizes, dense_strides(sizes), dtype_of(tensor, "input"), place_of(tensor));
  torch::stable::copy_(copy, tensor);
  return copy;
}

const Tensor& Workspace::obtain(int64_t bytes) {
  const int64_t stride = 1;
  return memory_.emplace(op::allocate({&bytes, 1}, {&stride, 1}, TVR_UINT8, place_));
}

void* Workspace::allocate(void* self, size_t bytes) {
  try {
    return static_cast<Workspace*>(self)->obtain(static_cast<int64_t>(bytes)).data_ptr();
  } catch (const Error&) {
    return nullptr;
  }
}

void submit(std::span<const tvr_job> jobs, tvr_request request, bool threads) {
  require(jobs.size() <= INT32_MAX, "too many separate images: ", jobs.size());
  const Place place = jobs.empty() ? Place{TVR_DEVICE_CPU, -1}
                                   : Place{jobs[0].in.device_type, jobs[0].in.device_index};
  Workspace workspace(place);
  request.jobs = jobs.data();
  request.count = static_cast<int32_t>(jobs.size());
  request.allocator = &workspace.allocator;
  check(tvr_submit(handle(threads), current_stream(place), &request));
}

}  // namespace tvr::op
