// tvresize_torch._C: the parts of the library that Python calls without going through torch.
#include "python/module.h"

#include <pybind11/stl.h>

#include <optional>
#include <string>

#include "core/probe.h"

void tvr::python::check(tvr_status status) {
  if (status == TVR_SUCCESS) return;
  PyErr_SetString(status == TVR_ERROR_INVALID_ARGUMENT ? PyExc_ValueError
                  : status == TVR_ERROR_OUT_OF_MEMORY  ? PyExc_MemoryError
                                                       : PyExc_RuntimeError,
                  tvr_last_error());
  throw pybind11::error_already_set();
}

PYBIND11_MODULE(_C, m) {
  tvr::python::bind_capi(m);
  tvr::python::bind_pillow(m);
  m.def("probe_begin", [](const std::optional<std::string>& name) {
    tvr_probe_begin(name ? name->c_str() : nullptr);
  });
  m.def("probe_ran", &tvr_probe_ran);
}
