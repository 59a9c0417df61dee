// tvresize_torch._C: the parts of the library that Python calls without going through torch.
#include "python/module.h"

#include <pybind11/stl.h>

#include <array>
#include <optional>
#include <string>

#include "core/probe.h"
#include "cuda/correlate/plan.h"

namespace {

using Sides = std::array<int32_t, 3>;

pybind11::dict describe_correlate_plan(Sides out, Sides taps) {
  using namespace pybind11::literals;
  const auto plan =
      tvr::cuda::plan_correlation({out[0], out[1], out[2]}, {taps[0], taps[1], taps[2]});
  const auto sides = [](tvr::Zyx size) { return Sides{size.z, size.y, size.x}; };
  return pybind11::dict("threads"_a = sides(plan.threads.size()), "fold"_a = plan.fold,
                        "tile"_a = sides(plan.tile), "tiles"_a = sides(plan.tiles.size()),
                        "pass"_a = sides(plan.pass), "shared_bytes"_a = plan.shared_bytes);
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const tvr::Error& error) {
    PyErr_SetString(error.status == TVR_ERROR_INVALID_ARGUMENT ? PyExc_ValueError
                    : error.status == TVR_ERROR_OUT_OF_MEMORY  ? PyExc_MemoryError
                                                               : PyExc_RuntimeError,
                    error.what());
  }
}

}  // namespace

// No bound object changes after it is made, and the library may be called from any thread.
PYBIND11_MODULE(_C, m, pybind11::mod_gil_not_used()) {
  pybind11::register_local_exception_translator(translate);
  tvr::python::bind_capi(m);
  tvr::python::bind_enable(m);
  tvr::python::bind_jpeg(m);
  tvr::python::bind_pillow(m);
  m.def("probe_begin", [](const std::optional<std::string>& name) {
    tvr_probe_begin(name ? name->c_str() : nullptr);
  });
  m.def("probe_correlate_plan", &describe_correlate_plan);
  m.def("probe_ran", &tvr_probe_ran);
}
