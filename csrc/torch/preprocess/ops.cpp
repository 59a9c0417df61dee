// The ops that take images of different sizes to a model's input.
#include "core/dtype.h"
#include "torch/preprocess/call.h"

STABLE_TORCH_LIBRARY_FRAGMENT(tvresize, m) {
  m.def("preprocess(" TVR_PREPROCESSING ") -> Tensor");
  m.def("preprocess_into(Tensor(a!) out, " TVR_PREPROCESSING ") -> ()");
  // Raises what those would, wherever `out` lies, for a caller that has yet to upload the images.
  m.def("_check_preprocess(Tensor? out, " TVR_PREPROCESSING ") -> ()");
  // The images lie in the one tensor of `images`. `places` has the start, channels, height and
  // width of each.
  m.def("_preprocess_within(int[] places, " TVR_PREPROCESSING ") -> Tensor");
  // Room for the results of several calls, with huge pages if one result of its size would get
  // them.
  m.def("_empty(Tensor like, int[] shape) -> Tensor");
}

namespace tvr::op {
namespace {

std::string text_of(DimsView sizes) {
  std::string text;
  for (const int64_t size : sizes) text += concat(text.empty() ? "" : ", ", size);
  return "[" + text + "]";
}

// A call that has passed every check.
class Preprocessor {
 public:
  explicit Preprocessor(const Preprocessing& call)
      : call_(call),
        sources_(call.images, call.layout, call.clips ? Items::kClips : Items::kStillsOrBatch),
        values_(call, sources_.first()) {
    const Sides sides = set_geometry(call, sources_);
    shape_ = call.patch != 0 ? patches_shape(call, values_, sources_.jobs) : images_shape(sides);
  }

  void check_out(const Tensor& out) const {
    if (!std::ranges::equal(sizes_of(out), shape_)) {
      fail(TVR_ERROR_INVALID_ARGUMENT, "out must have shape ", text_of(shape_), ", got ",
           text_of(sizes_of(out)));
    }
    const tvr_dtype dtype = dtype_of(out, "out");
    require(dtype == values_.dtype, "out has dtype ", dtype_name(dtype), " but the result has ",
            dtype_name(values_.dtype));
    require(is_addressable(out), "out has elements that share memory");
    for_each_image(call_.images.size(), [&](size_t i) {
      require(!ranges_meet(call_.images[i], out), "out overlaps the image in memory");
    });
    require(!call_.lookup || !ranges_meet(*call_.lookup, out), "out overlaps lookup in memory");
  }

  Tensor allocate_result() const {
    const Dims strides = dense_strides(shape_, call_.channels_last && call_.patch == 0);
    return allocate(shape_, strides, values_.dtype, sources_.place());
  }

  void write(const Tensor& out) {
    require(place_of(out) == sources_.place(), "out is not on the images' device");
    sources_.locate();
    if (call_.patch != 0) return write_patches(call_, values_, sources_.jobs, out);
    tvr_tensor next = describe(out, "out");
    const int64_t item = out.stride(0), image = out.stride(call_.clips);
    for (tvr_job& job : sources_.jobs) {
      set_images(next, job.in.shape[0], image);
      job.out = next;
      advance(next, item);
    }
    submit(sources_.jobs, values_.request, call_.threads);
  }

 private:
  Dims images_shape(Sides sides) const {
    Dims shape{static_cast<int64_t>(sources_.count()), values_.channels, sides.height, sides.width};
    if (call_.clips) {
      const int64_t length = sources_.first().shape[0];
      for_each_image(sources_.jobs.size(), [&](size_t i) {
        const int64_t own = sources_.jobs[i].in.shape[0];
        require(own == length, "has ", own, " frames but image 0 has ", length);
      });
      shape.insert(shape.begin() + 1, length);
    }
    check_limits(shape, values_.dtype, "the result");
    return shape;
  }

  const Preprocessing& call_;
  Sources sources_;
  const Values values_;
  Dims shape_;
};

Tensor preprocess(const Preprocessing& call) {
  Preprocessor preprocessor(call);
  Tensor out = preprocessor.allocate_result();
  preprocessor.write(out);
  return out;
}

void preprocess_into(const Tensor& out, const Preprocessing& call) {
  Preprocessor preprocessor(call);
  preprocessor.check_out(out);
  preprocessor.write(out);
}

Tensor preprocess_within(const Dims& places, const Preprocessing& given) {
  require(given.images.size() == 1 && places.size() % 4 == 0,
          "places needs one tensor, and four values for each image");
  Preprocessing call = given;
  call.images.clear();
  for (size_t i = 0; i < places.size(); i += 4) {
    call.images.push_back(
        image_within(given.images[0], places[i], places[i + 1], places[i + 2], places[i + 3]));
  }
  return preprocess(call);
}

Tensor empty(const Tensor& like, const Dims& shape) {
  const tvr_dtype dtype = dtype_of(like, "like");
  require(!shape.empty() && std::ranges::min(shape) > 0, "shape must hold positive sizes");
  check_bytes(shape, dtype, "the result");
  return allocate(shape, dense_strides(shape), dtype, place_of(like));
}

void check_preprocess(const Optional<Tensor>& out, const Preprocessing& call) {
  const Preprocessor preprocessor(call);
  if (out) preprocessor.check_out(*out);
}

}  // namespace

TVR_KERNELS(m) {
  m.impl("preprocess", boxed<preprocess>);
  m.impl("preprocess_into", boxed<preprocess_into>);
  m.impl("_preprocess_within", boxed<preprocess_within>);
  m.impl("_empty", boxed<empty>);
  m.impl("_check_preprocess", boxed<check_preprocess>);
}

}  // namespace tvr::op
