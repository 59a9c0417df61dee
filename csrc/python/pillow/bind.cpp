// PIL images for Python: resized into another on the calling thread, or seen as arrays.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <cstring>

#include "python/module.h"
#include "python/pillow/jobs.h"

namespace py = pybind11;

namespace tvr::python {
namespace {

using Sides = std::array<int32_t, 2>;  // width and height

// Returns false, with nothing written, for images that it cannot read.
bool resize(const py::capsule& source, Sides source_sides, std::array<int32_t, 4> box,
            const py::capsule& target, Sides target_sides, bool grey, tvr_interpolation mode,
            bool antialias, tvr_match match) {
  const auto view = [&](const py::capsule& image, Sides sides) {
    return view_pillow_image(image.get_pointer(), sides[1], sides[0], grey ? 1 : 3);
  };
  const auto in = view(source, source_sides), out = view(target, target_sides);
  if (!in || !out) return false;
  const py::gil_scoped_release unlocked;
  resize_pillow_image(*in, box, *out, make_request(mode, antialias, match));
  return true;
}

// The image's own memory as [H, W, C], which keeps `owner` alive; or a copy, if its rows are not
// evenly spaced. Nothing for an image that it cannot read.
std::optional<py::array> as_array(const py::capsule& source, Sides sides, bool grey,
                                  const py::object& owner) {
  const auto image = view_pillow_image(source.get_pointer(), sides[1], sides[0], grey ? 1 : 3);
  if (!image) return std::nullopt;
  const std::vector<RowRun> runs = row_runs(*image);
  const auto array = [&](void* data, int64_t row, const py::object& base) {
    return py::array(py::dtype::of<uint8_t>(), {image->height(), image->width, image->channels},
                     {row, int64_t{image->pixel_bytes()}, int64_t{1}}, data, base);
  };
  if (runs.size() == 1) return array(runs[0].pixels.data, runs[0].pixels.strides[0], owner);
  const int64_t row = int64_t{image->width} * image->pixel_bytes();
  py::array_t<uint8_t> memory(image->height() * row);
  uint8_t* const copy = memory.mutable_data();
  {
    const py::gil_scoped_release unlocked;
    for (int32_t y = 0; y < image->height(); ++y) std::memcpy(copy + y * row, image->rows[y], row);
  }
  return array(copy, row, memory);
}

}  // namespace

void bind_pillow(py::module_& m) {
  m.def("pillow_resize", &resize);
  m.def("pillow_array", &as_array);
}

}  // namespace tvr::python
