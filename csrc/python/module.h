#pragma once

#include <pybind11/pybind11.h>

#include "tvresize.h"

namespace tvr::python {

// Raises the C API's message as ValueError, MemoryError or RuntimeError. Needs the GIL.
void check(tvr_status status);

void bind_capi(pybind11::module_& m);
void bind_enable(pybind11::module_& m);
void bind_pillow(pybind11::module_& m);

}  // namespace tvr::python
