// What tvresize_torch/_enable needs of csrc/enable, and counters that processes share.
#include <pybind11/stl.h>

#include <utility>
#include <vector>

#include "enable/gate.h"
#include "python/module.h"

namespace tvr::python {
namespace {

namespace py = pybind11;
using namespace enable;
using Dims = std::vector<int64_t>;

// `shape` is [N, C, *sides]. `strides` has none for N.
Call make_call(const Dims& shape, const Dims& strides, const Dims& size,
               const std::vector<double>& factors, tvr_interpolation mode, bool antialias,
               std::optional<tvr_dtype> dtype, std::optional<int32_t> gpu) {
  const int count = static_cast<int>(size.size());
  Call call{shape.at(0), shape.at(1), strides.at(0), count, {}, mode, antialias, false, dtype, gpu};
  for (int d = 0; d < count; ++d) {
    call.axes.at(d) = {shape.at(d + 2), size[d], factors.empty() ? 0 : factors.at(d),
                       strides.at(d + 1)};
  }
  return call;
}

const char* name_of(Verdict verdict) { return kVerdictNames[static_cast<int>(verdict)]; }

// Every call of `interpolate` makes these two, so they do without pybind11's dispatch.
PyObject* open_gate(PyObject*, PyObject*) {
  gate() = {true, std::nullopt};
  Py_RETURN_NONE;
}

PyObject* close_gate(PyObject* names, PyObject*) {
  const std::optional<Verdict> verdict = std::exchange(gate(), {}).verdict;
  return Py_NewRef(verdict ? PyTuple_GET_ITEM(names, static_cast<int>(*verdict)) : Py_None);
}

PyMethodDef gate_methods[] = {{"open_gate", open_gate, METH_NOARGS, nullptr},
                              {"close_gate", close_gate, METH_NOARGS, nullptr}};

std::atomic<int64_t>& counter(const py::buffer& counters, py::ssize_t index) {
  const py::buffer_info memory = counters.request(true);
  if (memory.itemsize != sizeof(int64_t) || index < 0 || index >= memory.size) {
    throw py::index_error("no such counter");
  }
  return static_cast<std::atomic<int64_t>*>(memory.ptr)[index];
}

}  // namespace

void bind_enable(py::module_& m) {
  const py::tuple names = py::cast(std::to_array(kVerdictNames));
  m.attr("VERDICTS") = names;
  for (PyMethodDef& method : gate_methods) {
    m.attr(method.ml_name) =
        py::reinterpret_steal<py::object>(PyCFunction_New(&method, names.ptr()));
  }
  m.def("take_gradients", [](bool take) { takes_gradients = take; });
  m.def("set_cpu_is_tuned", [](bool tuned) { cpu_is_tuned = tuned; });
  m.def("allow_any_size", &allow_any_size);
  m.def("judge_device", [](std::optional<int32_t> gpu) { return name_of(judge_device(gpu)); });
  py::class_<Call>(m, "Call")
      .def(py::init(&make_call))
      .def("work", &work_of)
      .def("has_good_sides", &has_good_sides)
      .def("might_differ", &might_differ)
      .def("against_torchvision",
           [](const Call& call) { return name_of(judge(call, Rival::kTorchvision)); })
      .def("against_nothing",
           [](const Call& call) { return name_of(judge(call, Rival::kNothing)); });

  m.def("increment", [](const py::buffer& all, py::ssize_t index) { ++counter(all, index); });
  m.def("read_and_clear",
        [](const py::buffer& all, py::ssize_t index) { return counter(all, index).exchange(0); });
}

}  // namespace tvr::python
