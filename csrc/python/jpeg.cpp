// The host's part of JPEG decoding, on contiguous buffers.
#include <pybind11/stl.h>

#include <algorithm>
#include <tuple>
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

// The fields of `Header` in _inputs/decoding/packets.py.
using Summary = std::tuple<int32_t, int32_t, int32_t, int32_t, int64_t, int64_t>;

Summary summary_of(const tvr_jpeg& jpeg) {
  return {jpeg.verdict, jpeg.flags,       jpeg.height,
          jpeg.width,   jpeg.packet_size, jpeg.packet_size + jpeg.workspace_size};
}

std::vector<Summary> inspect(const py::list& buffers) {
  const Files files(buffers);
  std::vector<tvr_jpeg> jpegs(files.count());
  check(tvr_jpeg_inspect(files.data(), files.count(), jpegs.data()));
  std::vector<Summary> summaries(jpegs.size());
  std::ranges::transform(jpegs, summaries.begin(), summary_of);
  return summaries;
}

Summary check_one(const py::bytes& contents) {
  const std::string_view bytes = contents;
  const tvr_file file{bytes.data(), bytes.size()};
  tvr_jpeg jpeg;
  check(tvr_jpeg_check(&file, 1, &jpeg));
  return summary_of(jpeg);
}

// Each file's verdict, and the tvr_jpeg of those that are OK.
std::pair<std::vector<tvr_jpeg_verdict>, py::bytearray> pack(uintptr_t handle,
                                                             const py::list& buffers,
                                                             uintptr_t packets, size_t size) {
  const Files files(buffers);
  std::vector<tvr_jpeg> jpegs(files.count());
  {
    const py::gil_scoped_release released;
    check(tvr_jpeg_pack(reinterpret_cast<tvr_handle>(handle), files.data(), files.count(),
                        reinterpret_cast<void*>(packets), size, jpegs.data()));
  }
  std::vector<tvr_jpeg_verdict> verdicts(jpegs.size());
  std::ranges::transform(jpegs, verdicts.begin(), &tvr_jpeg::verdict);
  std::erase_if(jpegs, [](const tvr_jpeg& jpeg) { return jpeg.verdict != TVR_JPEG_OK; });
  return {verdicts, {reinterpret_cast<const char*>(jpegs.data()), jpegs.size() * sizeof(tvr_jpeg)}};
}

}  // namespace

void bind_jpeg(py::module_& m) {
  m.def("jpeg_inspect", &inspect);
  m.def("jpeg_check", &check_one);
  m.def("jpeg_pack", &pack);
  m.def("jpeg_verdict_text", &tvr_jpeg_verdict_text);
  m.attr("JPEG_MAY_BE_TURNED") = int{TVR_JPEG_MAY_BE_TURNED};
  m.attr("JPEG_ODD_METADATA") = int{TVR_JPEG_ODD_METADATA};
  m.attr("JPEG_MOST_BYTES") = jpeg::kMostFileBytes;
}

}  // namespace tvr::python
