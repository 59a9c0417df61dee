// The host's part of JPEG decoding, on contiguous buffers. A tvr_jpeg is a NumPy record.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <array>
#include <vector>

#include "jpeg/frame.h"
#include "python/module.h"

namespace py = pybind11;

namespace tvr::python {
namespace {

// While this lives, no buffer can be resized or closed.
class Files {
 public:
  explicit Files(const py::list& buffers) {
    views_.reserve(buffers.size());
    for (const py::handle buffer : buffers) {
      View& view = views_.emplace_back();
      if (PyObject_GetBuffer(buffer.ptr(), &view, PyBUF_SIMPLE) != 0) throw py::error_already_set();
      files_.push_back({view.buf, static_cast<size_t>(view.len)});
    }
  }

  const tvr_file* data() const { return files_.data(); }
  int32_t count() const { return static_cast<int32_t>(files_.size()); }

 private:
  struct View : Py_buffer {
    ~View() { PyBuffer_Release(this); }
  };
  std::vector<View> views_;
  std::vector<tvr_file> files_;
};

py::array_t<tvr_jpeg> inspect(const py::list& buffers) {
  const Files files(buffers);
  py::array_t<tvr_jpeg> jpegs(files.count());
  check(tvr_jpeg_inspect(files.data(), files.count(), jpegs.mutable_data()));
  return jpegs;
}

// The verdict, the pixels and the memory on the GPU. A loader asks this of every file.
std::array<int64_t, 3> check_one(const py::bytes& contents) {
  const std::string_view bytes = contents;
  const tvr_file file{bytes.data(), bytes.size()};
  tvr_jpeg jpeg;
  check(tvr_jpeg_check(&file, 1, &jpeg));
  return {jpeg.verdict, int64_t{jpeg.height} * jpeg.width, jpeg.packet_size + jpeg.workspace_size};
}

py::array_t<tvr_jpeg> pack(uintptr_t handle, const py::list& buffers, uintptr_t packets,
                           size_t size) {
  const Files files(buffers);
  py::array_t<tvr_jpeg> jpegs(files.count());
  tvr_jpeg* const records = jpegs.mutable_data();
  {
    const py::gil_scoped_release released;
    check(tvr_jpeg_pack(reinterpret_cast<tvr_handle>(handle), files.data(), files.count(),
                        reinterpret_cast<void*>(packets), size, records));
  }
  return jpegs;
}

}  // namespace

void bind_jpeg(py::module_& m) {
  PYBIND11_NUMPY_DTYPE(tvr_jpeg, verdict, flags, height, width, channels, sampling, table_pairs,
                       restart_interval, stream_size, packet_start, packet_size, workspace_size);
  m.def("jpeg_inspect", &inspect);
  m.def("jpeg_check", &check_one);
  m.def("jpeg_pack", &pack);
  m.def("jpeg_verdict_text", &tvr_jpeg_verdict_text);
  m.attr("JPEG_MAY_BE_TURNED") = int{TVR_JPEG_MAY_BE_TURNED};
  m.attr("JPEG_ODD_METADATA") = int{TVR_JPEG_ODD_METADATA};
  m.attr("JPEG_MOST_BYTES") = jpeg::kMostFileBytes;
}

}  // namespace tvr::python
