#pragma once

#include <pybind11/pybind11.h>

#include "api/caller.h"

namespace tvr::python {

void bind_capi(pybind11::module_& m);
void bind_enable(pybind11::module_& m);
void bind_jpeg(pybind11::module_& m);
void bind_pillow(pybind11::module_& m);

}  // namespace tvr::python
