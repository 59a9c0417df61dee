// The C API, one call for one call. Pointers and streams are integers; statuses are exceptions.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/filters.h"
#include "python/module.h"

namespace py = pybind11;
using namespace py::literals;

namespace tvr::python {
namespace {

enum class Dtype : tvr_dtype {};
enum class Layout : tvr_layout {};
enum class Interpolation : tvr_interpolation {};

using Dims = std::vector<int64_t>;
using Extents = std::vector<int32_t>;
using Workspace = std::optional<tvr_workspace>;

tvr_tensor make_tensor(uintptr_t data, Dtype dtype, Layout layout, const Dims& shape,
                       const Dims& strides, std::optional<int32_t> cuda_device) {
  tvr_tensor tensor{};
  tensor.data = reinterpret_cast<void*>(data);
  tensor.device_type = cuda_device ? TVR_DEVICE_CUDA : TVR_DEVICE_CPU;
  tensor.device_index = cuda_device.value_or(0);
  tensor.dtype = static_cast<tvr_dtype>(dtype);
  tensor.layout = static_cast<tvr_layout>(layout);
  const size_t needed = tensor.layout == TVR_NHWC || tensor.layout == TVR_NCHW ? 4 : 3;
  require(shape.size() == needed && strides.size() == needed, "this layout needs ", needed,
          " values in shape and strides, got ", shape.size(), " and ", strides.size());
  std::copy(shape.begin(), shape.end(), tensor.shape);
  std::copy(strides.begin(), strides.end(), tensor.strides);
  return tensor;
}

class Resizer {
 public:
  tvr_workspace_requirements resize_workspace(int32_t batch_size, int32_t src_height,
                                              int32_t src_width, int32_t dst_height,
                                              int32_t dst_width, int32_t channels,
                                              Interpolation mode, bool antialias) const {
    tvr_workspace_requirements requirements{};
    check(tvr_resize_workspace(handle_.get(), batch_size, src_height, src_width, dst_height,
                               dst_width, channels, static_cast<tvr_interpolation>(mode), antialias,
                               &requirements));
    return requirements;
  }

  tvr_workspace_requirements resize_batch_workspace(Extents src_heights, Extents src_widths,
                                                    Extents dst_heights, Extents dst_widths,
                                                    int32_t channels, Interpolation mode,
                                                    bool antialias) const {
    const size_t count = src_heights.size();
    for (Extents* extents : {&src_heights, &src_widths, &dst_heights, &dst_widths}) {
      if (extents->size() != count) throw py::value_error("the four lists differ in length");
      extents->reserve(1);  // the C API wants a pointer even to no entries
    }
    tvr_workspace_requirements requirements{};
    check(tvr_resize_batch_workspace(handle_.get(), static_cast<int32_t>(count), src_heights.data(),
                                     src_widths.data(), dst_heights.data(), dst_widths.data(),
                                     channels, static_cast<tvr_interpolation>(mode), antialias,
                                     &requirements));
    return requirements;
  }

  void resize(const tvr_tensor& src, const tvr_tensor& dst, Interpolation mode, bool antialias,
              const Workspace& workspace, uintptr_t stream) const {
    submit(tvr_resize, src, dst, mode, antialias, workspace, stream);
  }

  void resize_batch(const std::vector<tvr_tensor>& src, const std::vector<tvr_tensor>& dst,
                    Interpolation mode, bool antialias, const Workspace& workspace,
                    uintptr_t stream) const {
    submit(tvr_resize_batch, tvr_batch{src.data(), static_cast<int32_t>(src.size())},
           tvr_batch{dst.data(), static_cast<int32_t>(dst.size())}, mode, antialias, workspace,
           stream);
  }

  void correlate(const tvr_tensor& src, const tvr_tensor& kernel, const tvr_tensor& dst,
                 uintptr_t stream) const {
    const py::gil_scoped_release released;
    check(tvr_correlate(handle_.get(), reinterpret_cast<void*>(stream), &src, &kernel, &dst));
  }

 private:
  template <class Function, class Images>
  void submit(Function function, const Images& src, const Images& dst, Interpolation mode,
              bool antialias, const Workspace& workspace, uintptr_t stream) const {
    const py::gil_scoped_release released;
    check(function(handle_.get(), reinterpret_cast<void*>(stream),
                   workspace ? &*workspace : nullptr, &src, &dst,
                   static_cast<tvr_interpolation>(mode), antialias));
  }

  const std::unique_ptr<tvr_context, decltype(&tvr_destroy)> handle_{create_handle(nullptr),
                                                                     tvr_destroy};
};

using Members = std::vector<std::pair<const char*, int32_t>>;

template <class Enum>
void bind_enum(py::module_& m, const char* name, const Members& members) {
  py::native_enum<Enum> bound(m, name, "enum.IntEnum");
  for (const auto& [member, value] : members) {
    bound.value(py::str(member).attr("upper")().cast<std::string>().c_str(), Enum{value});
  }
  bound.finalize();
}

}  // namespace

void bind_capi(py::module_& m) {
  Members dtypes, constants;
  for (tvr_dtype id = 0; id < kDtypeCount; ++id) dtypes.emplace_back(dtype_name(id), id);
  bind_enum<Dtype>(m, "Dtype", dtypes);
  bind_enum<Layout>(m, "Layout",
                    {{"HWC", TVR_HWC}, {"NHWC", TVR_NHWC}, {"CHW", TVR_CHW}, {"NCHW", TVR_NCHW}});
  py::list modes;
  for (tvr_interpolation id = 0; mode_of(id).name != nullptr; ++id) {
    const Mode mode = mode_of(id);
    constants.emplace_back(mode.constant, id);
    if (id == TVR_AREA) continue;  // only `interpolate` offers it
    modes.append(py::make_tuple(mode.name, mode.radius, mode.needs_antialias, mode.in_torchvision));
  }
  bind_enum<Interpolation>(m, "Interpolation", constants);
  m.attr("MODES") = py::tuple(modes);
  m.attr("MATCHES") = py::tuple(py::cast(std::to_array(kMatchNames)));

  py::class_<tvr_tensor>(m, "Tensor",
                         "An address and how pixels lie there, with strides in bytes. "
                         "It keeps nothing alive.")
      .def(py::init(&make_tensor), "data"_a, "dtype"_a, "layout"_a, "shape"_a, "strides"_a,
           "cuda_device"_a = py::none());

  py::class_<tvr_workspace>(m, "Workspace", "Scratch memory on the tensors' device.")
      .def(py::init([](uintptr_t data, size_t size) {
             return tvr_workspace{reinterpret_cast<void*>(data), size};
           }),
           "data"_a, "size"_a);

  py::class_<tvr_workspace_requirements>(m, "WorkspaceRequirements")
      .def_readonly("size", &tvr_workspace_requirements::size)
      .def_readonly("alignment", &tvr_workspace_requirements::alignment);

  py::class_<Resizer>(m, "Resizer", "Owns a tvr_handle. CPU work runs on the calling thread.")
      .def(py::init())
      .def("resize_workspace", &Resizer::resize_workspace, "batch_size"_a, "src_height"_a,
           "src_width"_a, "dst_height"_a, "dst_width"_a, "channels"_a, "interpolation"_a,
           "antialias"_a)
      .def("resize_batch_workspace", &Resizer::resize_batch_workspace, "src_heights"_a,
           "src_widths"_a, "dst_heights"_a, "dst_widths"_a, "channels"_a, "interpolation"_a,
           "antialias"_a)
      .def("resize", &Resizer::resize, "src"_a, "dst"_a, "interpolation"_a, "antialias"_a,
           py::kw_only(), "workspace"_a = py::none(), "stream"_a = 0)
      .def("resize_batch", &Resizer::resize_batch, "src"_a, "dst"_a, "interpolation"_a,
           "antialias"_a, py::kw_only(), "workspace"_a = py::none(), "stream"_a = 0)
      .def("correlate", &Resizer::correlate, "src"_a, "kernel"_a, "dst"_a, py::kw_only(),
           "stream"_a = 0);

  m.def("cuda_architectures", &tvr_cuda_architectures,
        "The GPU architectures compiled in; empty in a CPU-only build.");
}

}  // namespace tvr::python
