/* The C API of tvresize: image resize and augmentation on CPUs and NVIDIA GPUs, and JPEG decoding
 * on those GPUs. It needs neither torch nor Python.
 *
 * These rules hold for every function:
 *  - All metadata is checked before anything is written. A call that is refused changes nothing.
 *  - On a CUDA device a call only enqueues work on `stream`. It allocates no device memory, does
 *    not wait, and can be captured in a graph. Descriptors may be reused once the call returns;
 *    pixels and workspace must stay alive until the stream (or the last replay) has finished.
 *  - On the CPU a call returns when the result is ready. `stream` must be null, and no workspace is
 *    needed.
 *  - Inputs, outputs and workspace must not overlap each other. This is not checked.
 *  - A result does not depend on the thread's rounding or flush-to-zero mode, which is restored.
 *  - One handle may serve many threads at once. A workspace serves one call at a time.
 */
#ifndef TVRESIZE_H
#define TVRESIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TVR_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---------------------------------------------------------------------------------- */

typedef int32_t tvr_status;
enum {
  TVR_SUCCESS = 0,
  TVR_ERROR_INVALID_ARGUMENT = 1,
  TVR_ERROR_OUT_OF_MEMORY = 2,
  TVR_ERROR_INTERNAL = 3, /* includes CUDA errors; those of a running kernel surface later */
  TVR_ERROR_NOT_BUILT = 4 /* a CUDA tensor, but the library was built without CUDA */
};

/* Why this thread's latest failed call failed. Valid until its next failure. Never null. */
TVR_API const char* tvr_last_error(void);

/* The GPU architectures compiled in, such as "8.0 9.0+PTX". Empty in a CPU-only build. */
TVR_API const char* tvr_cuda_architectures(void);

/* ---- Handle ---------------------------------------------------------------------------------- */

typedef struct tvr_context* tvr_handle;

/* Threads that the caller lends for CPU work. */
typedef struct tvr_threads {
  /* How many threads `parallel_for` would use now. */
  int32_t (*count)(void* pool);
  /* Calls `body` on disjoint ranges that cover [0, n), and returns when all have finished. */
  void (*parallel_for)(void* pool, int64_t n, void (*body)(int64_t begin, int64_t end, void* arg),
                       void* arg);
  void* pool;
} tvr_threads;

/* `threads` is copied. With null, CPU work runs on the calling thread. */
TVR_API tvr_status tvr_create(tvr_handle* handle, const tvr_threads* threads);

/* Accepts null. Work already enqueued is unaffected. */
TVR_API void tvr_destroy(tvr_handle handle);

/* ---- Descriptors ----------------------------------------------------------------------------- */

typedef int32_t tvr_device_type;
enum { TVR_DEVICE_CPU = 0, TVR_DEVICE_CUDA = 1 };

typedef int32_t tvr_dtype;
enum {
  TVR_UINT8 = 0,
  TVR_UINT16 = 1,
  TVR_INT16 = 2,
  TVR_FLOAT16 = 3,
  TVR_BFLOAT16 = 4,
  TVR_FLOAT32 = 5,
  /* The rest are filtered in float64 by a general, slower route. */
  TVR_FLOAT64 = 6,
  TVR_INT8 = 7,
  TVR_INT32 = 8,
  TVR_INT64 = 9,
  TVR_BOOL = 10
};

/* The order of `shape` and `strides`. The layouts without N use the first three entries. */
typedef int32_t tvr_layout;
enum { TVR_HWC = 0, TVR_NHWC = 1, TVR_CHW = 2, TVR_NCHW = 3 };

typedef struct tvr_tensor {
  void* data; /* aligned to one element */
  tvr_device_type device_type;
  int32_t device_index; /* the CUDA ordinal; ignored on the CPU */
  tvr_dtype dtype;
  tvr_layout layout;
  int64_t shape[4];   /* each in [1, 2^31) */
  int64_t strides[4]; /* in bytes: positive multiples of the element size that do not overlap */
} tvr_tensor;

typedef int32_t tvr_interpolation;
enum {
  TVR_NEAREST = 0,       /* pixel floor((x + 0.5) * S / D): torchvision's "nearest-exact" */
  TVR_NEAREST_FLOOR = 1, /* pixel floor(x * S / D): torchvision's "nearest" */
  TVR_LINEAR = 2,
  TVR_CUBIC = 3,
  /* These are for antialias only. */
  TVR_LANCZOS = 4,
  TVR_BOX = 5,
  TVR_HAMMING = 6,
  /* The mean of pixels floor(x * S / D) to ceil((x + 1) * S / D) - 1, as in adaptive average
   * pooling. It ignores antialias, and takes no scale, coordinates or match. */
  TVR_AREA = 7
};

typedef struct tvr_workspace_requirements {
  size_t size; /* bytes; may be 0 */
  size_t alignment;
} tvr_workspace_requirements;

/* Scratch memory on the tensors' device. A null pointer to this struct stands for no workspace. */
typedef struct tvr_workspace {
  void* data;
  size_t size;
} tvr_workspace;

/* ---- Resize ---------------------------------------------------------------------------------- */

/* Workspace that suffices for tvr_resize with these sizes, in any dtype and layout.
 * `batch_size` may be 0. */
TVR_API tvr_status tvr_resize_workspace(tvr_handle handle, int32_t batch_size, int32_t src_height,
                                        int32_t src_width, int32_t dst_height, int32_t dst_width,
                                        int32_t channels, tvr_interpolation interpolation,
                                        bool antialias, tvr_workspace_requirements* requirements);

/* Resizes `in` to the height and width of `out`; they agree in all else but strides.
 * `stream` is a cudaStream_t. The nearest modes ignore `antialias`. */
TVR_API tvr_status tvr_resize(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                              const tvr_tensor* in, const tvr_tensor* out,
                              tvr_interpolation interpolation, bool antialias);

/* ---- Images of different sizes --------------------------------------------------------------- */

/* The four arrays hold `batch_size` entries each, and are not null even when that is 0. */
TVR_API tvr_status tvr_resize_batch_workspace(tvr_handle handle, int32_t batch_size,
                                              const int32_t* src_heights, const int32_t* src_widths,
                                              const int32_t* dst_heights, const int32_t* dst_widths,
                                              int32_t channels, tvr_interpolation interpolation,
                                              bool antialias,
                                              tvr_workspace_requirements* requirements);

typedef struct tvr_batch {
  const tvr_tensor* images; /* may be null when `count` is 0 */
  int32_t count;
} tvr_batch;

/* tvr_resize for each pair of images, in a few launches for all. The images share one device, dtype
 * and channel count; sizes, strides and layouts may differ from pair to pair. */
TVR_API tvr_status tvr_resize_batch(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                                    const tvr_batch* in, const tvr_batch* out,
                                    tvr_interpolation interpolation, bool antialias);

/* ---- Crop, resize, crop, flip and normalise in one pass -------------------------------------- */

/* The steps along one axis, in order. All zeros is a plain resize. Both crops may reach outside
 * what they are cut from, and read zeros there. A box that keeps its size is copied; but as in
 * torch, TVR_CUBIC without antialias applies a `scale` below 1 to it if the image's other axis
 * changes its size. */
typedef struct tvr_axis {
  int32_t box_start; /* the crop of the input... */
  int32_t box_size;  /* ...0 for the input's extent */
  int32_t resized;   /* the box is resized to this; 0 for the output's extent */
  int32_t offset;    /* the output is cut from the resized box, starting here */
  bool flip;         /* the output is reversed */
  double scale;      /* source pixels per resized pixel; 0 for box_size / resized */
} tvr_axis;

typedef struct tvr_item {
  tvr_tensor in, out;
  tvr_axis y, x;
} tvr_item;

/* Where output index x lies in the source, named as in ONNX. The filters take only the default and
 * TVR_ALIGN_CORNERS. */
typedef int32_t tvr_coordinates;
enum {
  TVR_DEFAULT_COORDINATES = 0, /* those of the interpolation mode */
  TVR_ASYMMETRIC = 1,
  TVR_HALF_PIXEL = 2,
  TVR_PYTORCH_HALF_PIXEL = 3,
  TVR_ALIGN_CORNERS = 4,
  TVR_TF_HALF_PIXEL_FOR_NN = 5
};

/* How the nearest modes turn that position into an index. The filters take only TVR_FLOOR. */
typedef int32_t tvr_rounding;
enum {
  TVR_FLOOR = 0,
  TVR_CEIL = 1,
  TVR_ROUND = 2, /* ties to even */
  TVR_ROUND_PREFER_FLOOR = 3,
  TVR_ROUND_PREFER_CEIL = 4
};

typedef struct tvr_options {
  tvr_interpolation interpolation;
  bool antialias;
  /* Applies the transpose of the resize from `out`'s size to `in`'s, which is its gradient. For
   * floating dtypes, with no crop, flip, conversion or normalisation. */
  bool transpose;
  tvr_coordinates coordinates;
  tvr_rounding rounding;
  /* Both null, or one value per channel in host memory: the output, which must be floating, is
   * (value - mean) / std. */
  const double* mean;
  const double* std;
} tvr_options;

/* Workspace that suffices for tvr_resample with these items. */
TVR_API tvr_status tvr_resample_workspace(tvr_handle handle, const tvr_item* items, int32_t count,
                                          const tvr_options* options,
                                          tvr_workspace_requirements* requirements);

/* All items share a device, a channel count, an input dtype and an output dtype. Where those two
 * differ, the resized value is rounded to the first and then scaled to the range of the second:
 * [0, 1] for floating types, [0, largest value] for integers. */
TVR_API tvr_status tvr_resample(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                                const tvr_item* items, int32_t count, const tvr_options* options);

/* A source of workspace. `allocate` returns `size` bytes on the tensors' device, aligned to 256, or
 * null if it has none. They stay the caller's to free, once the stream has finished with them. */
typedef struct tvr_allocator {
  void* (*allocate)(void* pool, size_t size);
  void* pool;
} tvr_allocator;

/* The query and tvr_resample in one, so that the items are checked once. `allocator` is asked once
 * if workspace is needed, and else not at all. */
TVR_API tvr_status tvr_resample_allocating(tvr_handle handle, void* stream,
                                           const tvr_allocator* allocator, const tvr_item* items,
                                           int32_t count, const tvr_options* options);

/* ---- The general form ------------------------------------------------------------------------ */

/* tvr_job and tvr_request grow at their ends from release to release, and zero in a new field
 * always means what its absence did. So start from all zeros, as TVR_REQUEST_INIT does. A program
 * then runs with any later library, and with an earlier one unless it sets a field which that one
 * lacks.
 */

enum {
  /* Where `out` has unused bytes between the pixels of a row, as RGBX does, they may be
   * overwritten. That can be faster. */
  TVR_JOB_OWNS_GAPS = 1
};

/* A third axis, which makes each image a volume. A job's `in` and `out` then describe the first
 * plane of each. Volumes take no match, conversion, channels, border or patches. */
typedef struct tvr_depth {
  int64_t in_planes, out_planes; /* each in [1, 2^31); or the whole struct is zero, for images */
  int64_t in_stride, out_stride; /* from one plane to the next, like a tensor's strides */
  double scale;                  /* as in tvr_axis */
} tvr_depth;

/* Images, or volumes, of one size. */
typedef struct tvr_job {
  tvr_tensor in, out;
  tvr_axis y, x;
  uint64_t flags;
  int64_t repeats; /* with tvr_patches: how many more times each value is stored */
  tvr_depth depth;
} tvr_job;

/* Whose bytes to give. Under any but the first, there is no `scale`, `coordinates` or `rounding`,
 * and the filters need uint8 input. Channels are independent, and a crop is cut first. */
typedef int32_t tvr_match;
enum {
  TVR_MATCH_NONE = 0,        /* floating sums, rounded once */
  TVR_MATCH_TORCHVISION = 1, /* v2's resize on a CPU with AVX2; not TVR_BOX or TVR_HAMMING */
  /* Image.resize, from that release until the next that is listed. The filters need antialias, and
   * both nearest modes pick Pillow's pixels, in any dtype. */
  TVR_MATCH_PILLOW_10 = 2,
  TVR_MATCH_PILLOW_12_2 = 3,
  TVR_MATCH_PILLOW_13 = 4,
  /* cv2.resize on x86-64: TVR_LINEAR without antialias, and TVR_NEAREST_FLOOR in any dtype. As
   * there, halving both sides rounds ties to even if `in` has 2 channels or more than 4. */
  TVR_MATCH_OPENCV = 5
};

enum {
  /* A conversion keeps each value instead of scaling it to the new range. An integer output rounds
   * toward zero, and saturates. */
  TVR_KEEP_RANGE = 1,
  /* Outputs beyond the resized box are zero, whatever converting would make of a zero. */
  TVR_ZERO_BORDER = 2
};

/* Stores each result as square patches. A job's `out` then describes only the first patch of each
 * image, and has one side in all jobs. The result's extents are the axes' `resized`, which are
 * multiples of that side times `merge`; `offset` is 0. Patches go by block of `merge` x `merge`,
 * the blocks and the patches in each in row-major order. */
typedef struct tvr_patches {
  int64_t merge;         /* 0 for no patches */
  int64_t stride;        /* in bytes, from one patch to the next */
  int64_t repeat_stride; /* and from a value to its repeat; may be 0 if no job has repeats */
} tvr_patches;

typedef struct tvr_request {
  size_t request_size, job_size; /* of the two structs, as the caller knows them */
  const tvr_job* jobs;           /* they share what tvr_resample's items do */
  int32_t count;
  tvr_match match;
  tvr_options options;
  /* Null, or for uint8 input a table that takes the place of scaling, `mean` and `std`: each
   * resized byte is replaced by its entry. It is a dense one-channel image of the output's dtype,
   * 256 wide, with one row, or one for each channel. It lies in host memory or on the jobs' device.
   */
  const tvr_tensor* lookup;
  /* The workspace, or where to get it; at most one of the two. */
  const tvr_workspace* workspace;
  const tvr_allocator* allocator;
  uint64_t flags;
  /* Null, or for each channel of `out`, in host memory, the channel of `in` that it takes. `mean`,
   * `std`, `lookup` and `fill` follow `out`. */
  const int32_t* channels;
  /* Null, or for each channel, in host memory, what outputs beyond the resized box take instead of
   * zero: a value of the input's dtype, which is converted like the rest. So an `out` that is
   * larger than `resized`, with a negative `offset`, is a canvas. */
  const double* fill;
  tvr_patches patches;
} tvr_request;

#define TVR_REQUEST_INIT {.request_size = sizeof(tvr_request), .job_size = sizeof(tvr_job)}

/* Checks all of `request` but its workspace and the jobs' `data`, which need not exist yet, and
 * gives the workspace that suffices for it. */
TVR_API tvr_status tvr_query(tvr_handle handle, const tvr_request* request,
                             tvr_workspace_requirements* requirements);

/* Does all that the resizing functions above do, each of which is a short way to call it. */
TVR_API tvr_status tvr_submit(tvr_handle handle, void* stream, const tvr_request* request);

/* ---- Correlation ----------------------------------------------------------------------------- */

/* out[n, c, y, x] = the sum of in[n, c + k, y + j, x + i] * kernel[k, j, i] over the whole kernel.
 * Channels are a third axis like the other two, so a kernel of one channel filters each plane by
 * itself. Along each axis `out` has the input's extent less the kernel's, plus one.
 *
 * The three share a device and a dtype: float16, bfloat16 or float32. Their layouts may differ, but
 * `kernel` holds one image and the values of a row of `out` are adjacent. No workspace is needed.
 */
TVR_API tvr_status tvr_correlate(tvr_handle handle, void* stream, const tvr_tensor* in,
                                 const tvr_tensor* kernel, const tvr_tensor* out);

/* ---- Augmentation ---------------------------------------------------------------------------- */

/* Each gives the bytes of Pillow's x86-64 wheels, on any machine. */
typedef int32_t tvr_operation_kind;
enum {
  /* ImageEnhance's four classes. A saturation of 0 makes the image grey. */
  TVR_BRIGHTNESS = 0,
  TVR_CONTRAST = 1,
  TVR_SATURATION = 2,
  TVR_SHARPNESS = 3,
  TVR_HUE = 4, /* to 8-bit HSV and back, with a whole `amount` in [0, 255] added to H modulo 256 */
  /* ImageOps' functions, with their defaults. */
  TVR_AUTOCONTRAST = 5,
  TVR_EQUALIZE = 6,
  TVR_TABLE = 7, /* Image.point, with one table for all channels */
  TVR_AFFINE = 8 /* Image.transform, to the image's own size */
};

enum { TVR_AUGMENT_MOST_SIDE = 32767 };

typedef struct tvr_affine {
  /* (a, b, c, d, e, f): the output at (x, y) is the input at (a x + b y + c, d x + e y + f). Both
   * |a| width + |b| height + |c| and its like for d, e and f are below TVR_AUGMENT_MOST_SIDE. */
  double matrix[6];
  tvr_interpolation interpolation; /* TVR_NEAREST, TVR_LINEAR or TVR_CUBIC */
  uint8_t fill[3];                 /* for outputs that fall outside the input */
} tvr_affine;

/* It holds no address, so it may go to another process. */
typedef struct tvr_operation {
  tvr_operation_kind kind;
  float amount; /* finite; for the first five kinds */
  union {
    tvr_affine affine;
    uint8_t table[256];
  } with;
} tvr_operation;

/* A box inside one result, and the values that overwrite it. */
typedef struct tvr_erasure {
  int32_t image, top, left, height, width;
  /* Whether `values` is a dense [channels, height, width], or else has one for each channel. They
   * have the dtype and device of `out`. */
  bool per_pixel;
  const void* values;
} tvr_erasure;

typedef struct tvr_augmentation {
  /* As many images, with equal sides of up to TVR_AUGMENT_MOST_SIDE. `in` is uint8. Each has 1 or 3
   * channels: one is read as red, green and blue alike, and is written from red. */
  tvr_tensor in, out;
  /* Image 0's operations in order, then image 1's, and so on. `counts` has an entry for each. */
  const tvr_operation* operations;
  const int32_t* counts;
  const tvr_tensor* lookup; /* as in tvr_request; without one, `out` is uint8 */
  /* They come last, in this order, which must be that of their images. */
  const tvr_erasure* erasures;
  int32_t erasure_count;
} tvr_augmentation;

/* Runs each image's own operations, in a few launches for all. `allocator` is asked once on a CUDA
 * device, for little more than 8 bytes a pixel at most. On the CPU it may be null. */
TVR_API tvr_status tvr_augment(tvr_handle handle, void* stream, const tvr_allocator* allocator,
                               const tvr_augmentation* augmentation);

/* ---- JPEG decoding --------------------------------------------------------------------------- */

/* Baseline JPEG to RGB on a CUDA device, with the pixels of libjpeg-turbo's default settings:
 *  1. tvr_jpeg_inspect reads the files' headers, which tell how much memory the rest needs.
 *  2. tvr_jpeg_pack turns each file into a packet in host memory. This needs no GPU.
 *  3. The caller copies the packets to the device, unchanged.
 *  4. tvr_jpeg_decode gives their pixels.
 * A file may hold any bytes at all. Steps 1, 2 and 4 each give it a verdict, and one that is not
 * TVR_JPEG_OK is no error: decode that file in some other way. */
typedef int32_t tvr_jpeg_verdict;
enum {
  TVR_JPEG_OK = 0,
  TVR_JPEG_OTHER_FORMAT = 1,
  TVR_JPEG_PROGRESSIVE = 2,
  TVR_JPEG_OTHER_CODING = 3,   /* arithmetic, lossless, hierarchical, or not 8 bits */
  TVR_JPEG_OTHER_CHANNELS = 4, /* neither 1 nor 3, as in CMYK */
  TVR_JPEG_OTHER_SAMPLING = 5, /* none of 4:4:4, 4:2:2, 4:2:0 and 4:4:0 */
  TVR_JPEG_SEVERAL_SCANS = 6,
  TVR_JPEG_TOO_LARGE = 7, /* over 2^27 bytes, 2^28 pixels or a side of 65,500 */
  TVR_JPEG_IRREGULAR_HEADER = 8,
  TVR_JPEG_TRUNCATED = 9,
  TVR_JPEG_DAMAGED = 10,
  TVR_JPEG_OUT_OF_RANGE = 11, /* values so large that builds of libjpeg disagree */
  TVR_JPEG_REPETITIVE = 12    /* a pattern that only one thread at a time could decode */
};

/* A few words for a verdict. Never null. */
TVR_API const char* tvr_jpeg_verdict_text(tvr_jpeg_verdict verdict);

typedef struct tvr_file {
  const void* data; /* in host memory; may be null when `size` is 0 */
  size_t size;
} tvr_file;

enum {
  TVR_JPEG_MAY_BE_TURNED = 1, /* it has EXIF or XMP, whose orientation is not applied */
  TVR_JPEG_ODD_METADATA = 2   /* which a reader that interprets it might refuse */
};

/* What is known of a file. It holds no address, so it may go to another process with its packet.
 * Unless `verdict` is TVR_JPEG_OK, the rest is zero. */
typedef struct tvr_jpeg {
  tvr_jpeg_verdict verdict;
  int32_t flags;
  int32_t height, width, channels;
  /* These are the library's own. */
  int32_t sampling, table_pairs, restart_interval;
  int64_t stream_size;
  /* In bytes, and multiples of 16. Several files need the sum of their sizes. */
  int64_t packet_start, packet_size, workspace_size;
} tvr_jpeg;

/* Fills in `count` entries of `jpegs`, in which `packet_start` is 0 and the sizes are bounds. */
TVR_API tvr_status tvr_jpeg_inspect(const tvr_file* files, int32_t count, tvr_jpeg* jpegs);

/* The same, but it reads the whole of each file, and gives the verdict that tvr_jpeg_pack would.
 * libjpeg cannot fail on a file that passes. */
TVR_API tvr_status tvr_jpeg_check(const tvr_file* files, int32_t count, tvr_jpeg* jpegs);

/* Reads the whole of each file, on the handle's threads, and fills in `jpegs` anew. `packets` is
 * aligned to 16, and `size` is at least the sum of the `packet_size` that tvr_jpeg_inspect gives.
 */
TVR_API tvr_status tvr_jpeg_pack(tvr_handle handle, const tvr_file* files, int32_t count,
                                 void* packets, size_t size, tvr_jpeg* jpegs);

typedef struct tvr_jpeg_item {
  tvr_jpeg jpeg; /* from tvr_jpeg_pack, with TVR_JPEG_OK */
  /* Dense uint8 TVR_HWC with 3 channels. It gets the part of the image from (top, left) on, which
   * must lie inside the image. Grey is repeated in all three. */
  tvr_tensor out;
  int32_t top, left;
} tvr_jpeg_item;

/* `packets`, with `size` bytes and aligned to 16, and the `count` entries of `verdicts` are on the
 * items' device. An item whose verdict is not TVR_JPEG_OK has unspecified pixels. */
TVR_API tvr_status tvr_jpeg_decode(tvr_handle handle, void* stream, const tvr_workspace* workspace,
                                   const void* packets, size_t size, const tvr_jpeg_item* items,
                                   int32_t count, tvr_jpeg_verdict* verdicts);

#ifdef __cplusplus
}
#endif

#endif /* TVRESIZE_H */
