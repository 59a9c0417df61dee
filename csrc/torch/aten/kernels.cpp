// Our kernels under torch's own ops, for `enable`.
//
// They replace torch's CPU and CUDA kernels, and hand those every call that they do not take. All
// above them stays torch's: parsing, autograd, autocast, vmap, subclasses and modes.
#include <atomic>
#include <list>
#include <utility>

#include "core/dtype.h"
#include "enable/gate.h"
#include "torch/aten/theirs.h"
#include "torch/images.h"
#include "torch/run.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  // Either is unsafe while another thread is in one of the ops, so `enable` does it only once.
  m.def("_replace_kernels(bool replace) -> ()");
}

namespace tvr::op::aten {
namespace {

using enable::Call;
using enable::Verdict;
using torch::stable::detail::from;
using torch::stable::detail::StableLibrary;
using torch::stable::detail::to;

// For one op, direction and kind of device.
class Kernel {
 public:
  Kernel(const Op& op, bool backward, bool gpu)
      : op_(op),
        backward_(backward),
        theirs_(op, backward, gpu ? "cuda" : "cpu"),
        // Pooling has no meta kernel in C++, but chooses its format as this op does.
        meta_(op.pools() ? kNearest2d : op, backward && !op.pools(), "meta") {}

  bool can_replace_theirs() const { return theirs_ && meta_; }

  Tensor operator()(StableIValue* stack) {
    const Arguments arguments = unbox(stack);
    enable::Gate gradients{enable::takes_gradients, {}};
    enable::Gate& gate = backward_ ? gradients : enable::gate();
    if (!gate.is_open) return theirs_(arguments);
    const std::optional<Call> call = describe(arguments);
    gate.verdict = call ? enable::judge(*call) : Verdict::kNotOffered;
    if (gate.verdict == Verdict::kTaken && !torch_has(*call)) gate.verdict = Verdict::kNotOffered;
    if (gate.verdict != Verdict::kTaken) return theirs_(arguments);
    try {
      return resize(arguments, *call);
    } catch (const Error& error) {
      if (error.status == TVR_ERROR_INTERNAL) throw;
      // torch needs no workspace, has other limits, and raises its own errors.
      const bool no_memory = error.status == TVR_ERROR_OUT_OF_MEMORY;
      gate.verdict = no_memory ? Verdict::kNoMemory : Verdict::kNotOffered;
    }
    return theirs_(arguments);
  }

 private:
  Arguments unbox(const StableIValue* stack) const {
    Arguments given{to<Tensor>(*stack++)};
    if (op_.pools() && backward_) {
      given.input = to<Tensor>(*stack);
      return given;
    }
    given.size = to<Dims>(*stack++);
    if (op_.pools()) return given;
    if (backward_) given.input_shape = to<Dims>(*stack++);
    if (op_.has_corners()) given.align_corners = to<bool>(*stack++);
    for (int d = 0; d < op_.axes; ++d) given.factors[d] = to<std::optional<double>>(*stack++);
    return given;
  }

  // Nothing if the arguments do not fit together.
  std::optional<Call> describe(const Arguments& given) const {
    const DimsView read = sizes_of(given.source), strides = strides_of(given.source);
    const size_t rank = op_.axes + 2;
    const DimsView shape = !backward_    ? read
                           : given.input ? sizes_of(*given.input)
                                         : DimsView(given.input_shape);
    if (read.size() != rank || shape.size() != rank) return std::nullopt;
    const DimsView size = given.input ? read.subspan(2) : DimsView(given.size);
    if (size.size() + 2 != rank || read[0] != shape[0] || read[1] != shape[1]) return std::nullopt;
    if (backward_ && !std::ranges::equal(size, read.subspan(2))) return std::nullopt;

    const Place place = place_of(given.source);
    const auto dtype = find_dtype(given.source);
    if (given.input && (find_dtype(*given.input) != dtype || place_of(*given.input) != place)) {
      return std::nullopt;
    }
    const auto gpu = place.type == TVR_DEVICE_CUDA ? std::optional(place.index) : std::nullopt;
    Call call{shape[0], shape[1], strides[1], 0, {}, op_.mode, op_.antialias, given.align_corners,
              dtype,    gpu,      backward_};
    const bool pools_a_line = op_.pools() && op_.axes == 2 && shape[2] == 1 && size[0] == 1;
    for (int d = pools_a_line; d < op_.axes; ++d) {
      call.axes[call.count++] = {shape[d + 2], size[d], given.factors[d].value_or(0),
                                 strides[d + 2]};
    }
    return call;
  }

  // Whether torch takes this dtype. On the CPU that depends on its release, so it is asked once.
  bool torch_has(const Call& call) {
    if (call.gpu) return is_floating(*call.dtype) || op_.picks();
    std::atomic<Answer>& answer = answers_[*call.dtype];
    if (answer == Answer::kUnknown) {
      const auto tiny = [&](int64_t side) {
        Dims shape(op_.axes + 2, side);
        shape[0] = shape[1] = 1;
        return allocate(shape, dense_strides(shape), *call.dtype, {TVR_DEVICE_CPU, -1});
      };
      const Tensor input = tiny(2);
      const DimsView shape = sizes_of(input);
      try {
        theirs_(
            {backward_ ? tiny(3) : input, Dims(op_.axes, 3), {shape.begin(), shape.end()}, input});
        answer = Answer::kYes;
      } catch (const std::exception&) {
        answer = Answer::kNo;
      }
    }
    return answer == Answer::kYes;
  }

  // With the shape and strides that torch would give it.
  Tensor allocate_result(const Arguments& given, tvr_dtype dtype) const {
    const Place place = place_of(given.source);
    const Tensor& model = given.input ? *given.input : given.source;  // decides the format
    Dims shape = given.input_shape;
    if (shape.empty()) {
      shape.assign(sizes_of(model).begin(), sizes_of(model).end());
      std::ranges::copy(given.size, shape.begin() + 2);
    }
    if (is_contiguous(model, shape, place))
      return allocate(shape, dense_strides(shape), dtype, place);
    const Tensor meta = op_.pools() ? meta_({model, {shape[2], shape[3]}}) : meta_(given);
    return allocate(shape, strides_of(meta), dtype, place);
  }

  // Whether the result surely is. If not, torch is asked, since its rule changes between releases.
  bool is_contiguous(const Tensor& model, DimsView shape, Place place) const {
    const DimsView strides = strides_of(model);
    if (strides[1] > strides.back()) return true;
    if (!op_.pools()) return false;
    // A GPU's gradient starts out contiguous, and stays so if that is channels-last as well.
    const bool is_either = shape[1] == 1 || shape[2] * shape[3] == 1;
    return op_.axes == 3 || (backward_ && place.type == TVR_DEVICE_CUDA && is_either);
  }

  Tensor resize(const Arguments& given, const Call& call) const {
    const bool in_bytes = call.dtype == TVR_UINT8 && !op_.picks();
    tvr_request request =
        make_request(op_.mode, op_.antialias, in_bytes ? TVR_MATCH_TORCHVISION : TVR_MATCH_NONE);
    request.options.transpose = backward_;
    if (given.align_corners) request.options.coordinates = TVR_ALIGN_CORNERS;
    Axes axes{static_cast<size_t>(op_.axes)};
    for (int d = 0; d < op_.axes && !in_bytes && !given.align_corners; ++d) {
      if (const double factor = given.factors[d].value_or(0); factor != 0) {
        axes.scales[op_.axes - 1 - d] = 1 / factor;
      }
    }
    const Tensor result = allocate_result(given, *call.dtype);
    const bool is_scattered = backward_ && call.x().stride != 1 && call.channel_stride != 1;
    // torch filters up to 4 channels of bytes on one thread, so programs fork around such calls.
    // Its pool of threads would hang them.
    const bool threads = !in_bytes || call.channels > 4;
    run(is_scattered ? dense_copy(given.source) : given.source, result, request, axes, threads);
    return result;
  }

  enum class Answer : uint8_t { kUnknown, kYes, kNo };

  const Op& op_;
  const bool backward_;
  const Theirs theirs_, meta_;
  std::atomic<Answer> answers_[kDtypeCount]{};
};

template <size_t kOp, bool kBackward, bool kGpu>
void replace(StableLibrary& library) {
  static Kernel kernel(kOps[kOp], kBackward, kGpu);
  if (!kernel.can_replace_theirs()) return;
  library.impl(kOps[kOp].name_of(kBackward).c_str(),
               [](StableIValue* stack, uint64_t, uint64_t) { stack[0] = from(kernel(stack)); });
}

template <bool kGpu, size_t... kOp>
void replace_all(std::list<StableLibrary>& libraries, std::index_sequence<kOp...>) {
  StableLibrary& library = libraries.emplace_back(StableLibrary::Kind::IMPL, "aten",
                                                  kGpu ? "CUDA" : "CPU", __FILE__, __LINE__);
  ((replace<kOp, false, kGpu>(library), replace<kOp, true, kGpu>(library)), ...);
}

void replace_kernels(bool replace) {
  static auto& libraries = *new std::list<StableLibrary>;  // other threads may outlive `main`
  libraries.clear();
  if (!replace) return;
  replace_all<false>(libraries, std::make_index_sequence<std::size(kOps)>());
  replace_all<true>(libraries, std::make_index_sequence<std::size(kOps)>());
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(tvresize, CompositeExplicitAutograd, m) {
  m.impl("_replace_kernels", boxed<replace_kernels>);
}

}  // namespace tvr::op::aten
