// Resizes between two PIL images in place, through the capsule that `Image.getim()` returns.
//
// The capsule points to Pillow's image record, whose table of rows reaches the pixels of any image
// without a copy. The Arrow interface does not: it refuses images over 16 MB, and begins at 11.2.
#include <pybind11/stl.h>

#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "cpu/pillow/resize.h"
#include "python/module.h"

namespace py = pybind11;
namespace pillow = tvr::cpu::pillow;

namespace tvr::python {
namespace {

// How the record starts. Pillow does not promise this, so `view` trusts only what it can confirm.
template <class Mode>
struct Record {
  Mode mode;
  int type, depth, bands, width, height;
  void* palette;
  uint8_t **rows_if_1_byte, **rows_if_4_bytes, **rows;
  void* storage[2];
  int pixel_bytes, row_bytes;
};

using Sides = std::array<int, 2>;  // width and height

// Follows no pointer in the record unless all its fields are what such an image must have.
template <class Mode>
std::optional<pillow::Image> view(const void* address, Sides sides, int pixel_bytes) {
  Record<Mode> record;
  std::memcpy(&record, address, sizeof record);
  const bool grey = pixel_bytes == 1;
  if (record.bands != (grey ? 1 : 3) || Sides{record.width, record.height} != sides ||
      record.pixel_bytes != pixel_bytes || record.row_bytes != sides[0] * pixel_bytes ||
      record.rows == nullptr ||
      record.rows != (grey ? record.rows_if_1_byte : record.rows_if_4_bytes)) {
    return std::nullopt;
  }
  return pillow::Image{{record.rows, static_cast<size_t>(record.height)}, record.width};
}

std::optional<pillow::Image> view(const py::capsule& image, Sides sides, int pixel_bytes) {
  if (std::min(sides[0], sides[1]) < 1 || std::max(sides[0], sides[1]) > 1 << 24) return {};
  // The mode is a number since Pillow 12, and was a string before.
  if (const auto found = view<int>(image.get_pointer(), sides, pixel_bytes)) return found;
  return view<char[7]>(image.get_pointer(), sides, pixel_bytes);
}

// Returns false, with nothing written, for images that it cannot read.
bool resize(const py::capsule& source, Sides source_sides, std::array<int, 4> box,
            const py::capsule& target, Sides target_sides, bool grey, pillow::Filter filter,
            bool vertical_first) {
  const int pixel_bytes = grey ? 1 : 4;
  const auto in = view(source, source_sides, pixel_bytes);
  const auto out = view(target, target_sides, pixel_bytes);
  if (!in || !out) return false;
  const auto [left, top, right, bottom] = box;
  if (left < 0 || left >= right || right > in->width || top < 0 || top >= bottom ||
      bottom > in->height()) {
    throw py::value_error("the box must lie inside the image");
  }

  const py::gil_scoped_release unlocked;
  std::vector<uint8_t*> rows(in->rows.begin() + top, in->rows.begin() + bottom);
  for (uint8_t*& row : rows) row += left * pixel_bytes;
  pillow::resize({rows, right - left}, *out, pixel_bytes, filter, vertical_first);
  return true;
}

}  // namespace

void bind_pillow(py::module_& m) {
  py::enum_<pillow::Filter>(m, "PillowFilter")
      .value("BILINEAR", pillow::Filter::kBilinear)
      .value("BICUBIC", pillow::Filter::kBicubic)
      .value("LANCZOS", pillow::Filter::kLanczos);
  m.def("pillow_resize", &resize);
}

}  // namespace tvr::python
