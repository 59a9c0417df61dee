/* The C API's statuses, from plain C. Prints each broken expectation; exits 0 if there is none.
 * It hides the GPUs from itself, so that CUDA descriptors may point to host memory.
 * It is also built against the first release's header, so request.c has the later entry points. */
#define _POSIX_C_SOURCE 200112L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tvresize.h>

static int failures;
static tvr_handle handle;
static uint16_t source[4 * 6 * 3], target[2 * 3 * 3];
static tvr_tensor in, out;
static tvr_workspace_requirements needs;

static void expect(bool holds, int line) {
  if (!holds) printf("line %d (last error: %s)\n", line, tvr_last_error());
  failures += !holds;
}

static void reset(void) {
  const tvr_tensor a = {source, TVR_DEVICE_CPU, 0, TVR_UINT16, TVR_HWC, {4, 6, 3}, {36, 6, 2}};
  const tvr_tensor b = {target, TVR_DEVICE_CPU, 0, TVR_UINT16, TVR_HWC, {2, 3, 3}, {18, 6, 2}};
  in = a;
  out = b;
  for (size_t i = 0; i < sizeof source / sizeof *source; ++i) source[i] = 1000;
  memset(target, 0, sizeof target);
}

static bool target_is(uint16_t value) {
  for (size_t i = 0; i < sizeof target / sizeof *target; ++i) {
    if (target[i] != value) return false;
  }
  return true;
}

static void refused(tvr_status status, const char* message, int line) {
  expect(status == TVR_ERROR_INVALID_ARGUMENT && strstr(tvr_last_error(), message) && target_is(0),
         line);
  reset();
}

static tvr_status resize(void) {
  return tvr_resize(handle, NULL, NULL, &in, &out, TVR_LINEAR, true);
}

static tvr_status query(int32_t n, int32_t side, int32_t channels, tvr_interpolation mode) {
  return tvr_resize_workspace(handle, n, side, side, 2, 3, channels, mode, true, &needs);
}

#define EXPECT(condition) expect(condition, __LINE__)
#define REFUSED(call, message) refused(call, message, __LINE__)
#define REFUSED_AFTER(change, message) refused((change, resize()), message, __LINE__)

static void queries(void) {
  const int32_t sides[] = {8, 0}, largest = INT32_MAX;
  EXPECT(query(1, 5000, 3, TVR_CUBIC) == TVR_SUCCESS && needs.size > 0 && needs.alignment > 0);
  EXPECT(query(0, 500, 3, TVR_CUBIC) == TVR_SUCCESS && needs.size == 0);
  EXPECT(query(70000, 8, 70000, TVR_NEAREST) == TVR_SUCCESS && needs.size == 0);
  REFUSED(query(-1, 8, 3, TVR_LINEAR), "batch_size");
  REFUSED(query(0, 0, 3, TVR_LINEAR), "height");
  REFUSED(query(0, 8, 0, TVR_LINEAR), "channel count");
  REFUSED(query(0, 8, 3, 99), "interpolation");
  REFUSED(query(INT32_MAX, INT32_MAX, 3, TVR_LINEAR), "overflows");
  REFUSED(tvr_resize_workspace(NULL, 1, 8, 8, 4, 4, 3, TVR_LINEAR, true, &needs), "handle");
  REFUSED(tvr_resize_workspace(handle, 1, 8, 8, 4, 4, 3, TVR_LINEAR, true, NULL), "requirements");
#define BATCH_QUERY(n, first, channels) \
  tvr_resize_batch_workspace(handle, n, first, sides, sides, sides, channels, TVR_LINEAR, true, &needs)
  EXPECT(BATCH_QUERY(0, sides, 3) == TVR_SUCCESS && needs.size == 0);
  REFUSED(BATCH_QUERY(0, NULL, 3), "must not be null");
  REFUSED(BATCH_QUERY(0, sides, 0), "channel count");
  REFUSED(BATCH_QUERY(-1, sides, 3), "negative");
  REFUSED(BATCH_QUERY(2, sides, 3), "image 1");
#define ONE_IMAGE(handle, sides, mode, needs) \
  tvr_resize_batch_workspace(handle, 1, sides, sides, sides, sides, 3, mode, true, needs)
  EXPECT(ONE_IMAGE(handle, sides, TVR_LINEAR, &needs) == TVR_SUCCESS);
  REFUSED(ONE_IMAGE(NULL, sides, TVR_LINEAR, &needs), "handle");
  REFUSED(ONE_IMAGE(handle, sides, TVR_LINEAR, NULL), "requirements");
  REFUSED(ONE_IMAGE(handle, sides, 99, &needs), "interpolation");
  REFUSED(ONE_IMAGE(handle, &largest, TVR_LINEAR, &needs), "overflows");
}

static void tensors(void) {
  REFUSED(tvr_resize(NULL, NULL, NULL, &in, &out, TVR_LINEAR, true), "handle");
  REFUSED(tvr_resize(handle, NULL, NULL, NULL, &out, TVR_LINEAR, true), "in is null");
  REFUSED(tvr_resize(handle, NULL, NULL, &in, NULL, TVR_LINEAR, true), "out is null");
  REFUSED(tvr_resize(handle, NULL, NULL, &in, &out, -1, true), "interpolation");
  REFUSED(tvr_resize(handle, NULL, NULL, &in, &out, TVR_LANCZOS, false), "antialias");
  REFUSED(tvr_resize(handle, &in, NULL, &in, &out, TVR_LINEAR, true), "stream");
  REFUSED_AFTER(in.data = NULL, "in: data is null");
  REFUSED_AFTER(out.data = (char*)target + 1, "out: data is not aligned");
  REFUSED_AFTER(in.dtype = 99, "dtype");
  REFUSED_AFTER(out.dtype = TVR_INT16, "dtype is int16");
  REFUSED_AFTER(in.layout = 4, "layout");
  REFUSED_AFTER(out.layout = TVR_CHW, "layout differs");
  REFUSED_AFTER(in.device_type = 2, "device_type");
  REFUSED_AFTER(out.device_type = TVR_DEVICE_CUDA, "device differs");
  REFUSED_AFTER(out.shape[2] = 2, "2 channels");
  REFUSED_AFTER(in.shape[0] = 0, "height");
  REFUSED_AFTER(in.shape[1] = INT64_C(1) << 31, "width");
  REFUSED_AFTER(in.strides[0] = 0, "must be positive");
  REFUSED_AFTER(in.strides[0] = -36, "must be positive");
  REFUSED_AFTER(in.strides[0] = 37, "multiple of the element size");
  REFUSED_AFTER(in.strides[0] = INT64_MAX - 1, "overflows");
  REFUSED_AFTER(out.strides[0] = 16, "overlap");
  EXPECT(resize() == TVR_SUCCESS && target_is(1000));
  reset();
}

static const tvr_tensor
    tall_on_gpu = {(void*)4096, TVR_DEVICE_CUDA, 0, TVR_FLOAT64, TVR_HWC, {40, 6, 1}, {48, 8, 8}},
    small_on_gpu = {(void*)8192, TVR_DEVICE_CUDA, 0, TVR_FLOAT64, TVR_HWC, {2, 3, 1}, {24, 8, 8}};

/* All is in order, but there is no driver, or it finds no GPU. */
static bool lacks_only_a_gpu(tvr_status status) {
  const char* message = tvr_last_error();
  if (*tvr_cuda_architectures() == '\0') {
    return status == TVR_ERROR_NOT_BUILT && strstr(message, "rebuild");
  }
  return status == TVR_ERROR_INTERNAL &&
         (strstr(message, "Update the driver") || strstr(message, "starting CUDA"));
}

/* One image with tall windows, or a batch of two, on a GPU. Either needs a workspace. */
static tvr_status on_gpu(bool batch, const tvr_workspace* workspace) {
  const tvr_tensor a = tall_on_gpu, b = small_on_gpu;
  const tvr_tensor sources[] = {a, a}, targets[] = {b, b};
  const tvr_batch ins = {sources, 2}, outs = {targets, 2};
  return batch ? tvr_resize_batch(handle, NULL, workspace, &ins, &outs, TVR_LINEAR, true)
               : tvr_resize(handle, NULL, workspace, &a, &b, TVR_LINEAR, true);
}

static void workspaces(void) {
  const tvr_workspace none = {NULL, 1 << 20}, tiny = {(void*)256, 1}, odd = {(void*)260, 1 << 20};
  const tvr_workspace ample = {(void*)(1 << 20), 1 << 20};
  for (int batch = 0; batch < 2; ++batch) {
    REFUSED(on_gpu(batch, NULL), "workspace is null");
    REFUSED(on_gpu(batch, &none), "workspace is null");
    REFUSED(on_gpu(batch, &tiny), "are needed");
    REFUSED(on_gpu(batch, &odd), "aligned");
    EXPECT(lacks_only_a_gpu(on_gpu(batch, &ample)));
  }
}

static void batches(void) {
  const tvr_batch empty = {NULL, 0}, hollow = {NULL, 1}, ins = {&in, 1}, outs = {&out, 1};
#define BATCH(a, b) tvr_resize_batch(handle, NULL, NULL, a, b, TVR_CUBIC, false)
  EXPECT(BATCH(&empty, &empty) == TVR_SUCCESS);
  REFUSED(tvr_resize_batch(NULL, NULL, NULL, &ins, &outs, TVR_CUBIC, false), "handle");
  REFUSED(tvr_resize_batch(handle, NULL, NULL, &ins, &outs, 99, false), "interpolation");
  REFUSED((in.strides[1] = 4, BATCH(&ins, &outs)), "overlap");
  REFUSED((in.strides[0] = INT64_MAX - 1, BATCH(&ins, &outs)), "overflows");
  REFUSED((out.dtype = TVR_INT16, BATCH(&ins, &outs)), "dtype is int16");
  REFUSED(BATCH(NULL, &outs), "in is null");
  REFUSED(BATCH(&ins, NULL), "out is null");
  REFUSED(BATCH(&empty, &outs), "holds 1 images");
  REFUSED(BATCH(&hollow, &outs), "images is null");
  EXPECT(BATCH(&ins, &outs) == TVR_SUCCESS && target_is(1000));
  reset();
}

static void general_form(void) {
  const double one = 1;
  const tvr_options plain = {TVR_LINEAR, true, false, 0, 0, NULL, NULL};
  const tvr_item whole = {in, out, {0, 0, 0, 0, false, 0}, {0, 0, 0, 0, false, 0}};
  tvr_options options;
  tvr_item item;
#define RESAMPLE(change) \
  (options = plain, item = whole, change, tvr_resample(handle, NULL, NULL, &item, 1, &options))
  REFUSED(RESAMPLE(item.x.box_size = -1), "x: box_size");
  REFUSED(RESAMPLE(item.y.resized = -1), "y: resized");
  REFUSED(RESAMPLE(item.y.scale = -2), "scale");
  REFUSED(RESAMPLE(item.y.scale = 3), "lies beyond");
  REFUSED(RESAMPLE(options.transpose = true), "floating");
  REFUSED(RESAMPLE(options.rounding = TVR_CEIL), "nearest modes only");
  REFUSED(RESAMPLE(options.coordinates = TVR_ASYMMETRIC), "coordinates");
  REFUSED(RESAMPLE(options.mean = &one), "together");
  EXPECT(RESAMPLE(item.y.box_start = -2) == TVR_SUCCESS && target[0] == 143 && target[9] == 857);
  reset();
}

static void general_workspaces(void) {
  const tvr_options options = {TVR_LINEAR, true, false, 0, 0, NULL, NULL};
  const tvr_item item = {in, out, {0, 0, 0, 0, false, 0}, {0, 0, 0, 0, false, 0}};
  tvr_item items[] = {item, item};
  REFUSED(tvr_resample_workspace(NULL, items, 2, &options, &needs), "handle");
  REFUSED(tvr_resample_workspace(handle, items, 2, &options, NULL), "requirements");
  REFUSED(tvr_resample_workspace(handle, items, 2, NULL, &needs), "options");
  REFUSED(tvr_resample_workspace(handle, NULL, 2, &options, &needs), "items is null");
#define ITEMS_QUERY() tvr_resample_workspace(handle, items, 2, &options, &needs)
  needs.size = 1;
  EXPECT(ITEMS_QUERY() == TVR_SUCCESS && needs.size == 0 && target_is(0));

  for (int i = 0; i < 2; ++i) items[i].in = tall_on_gpu, items[i].out = small_on_gpu;
  EXPECT(ITEMS_QUERY() == TVR_SUCCESS && needs.size > 1 && needs.alignment > 0);
  const tvr_workspace queried = {(void*)((1 << 20) + needs.alignment), needs.size};
  const tvr_workspace tiny = {queried.data, 1};
  REFUSED(tvr_resample(handle, NULL, &tiny, items, 2, &options), "are needed");
  EXPECT(lacks_only_a_gpu(tvr_resample(handle, NULL, &queried, items, 2, &options)));
}

static size_t asked;

static void* no_memory(void* calls, size_t size) {
  asked = size;
  *(int*)calls += size > 0;
  return NULL;
}

static void allocators(void) {
  int calls = 0;
  const tvr_allocator hollow = {NULL, NULL}, empty = {no_memory, &calls};
  const tvr_options options = {TVR_LINEAR, true, false, 0, 0, NULL, NULL};
  const tvr_item item = {in, out, {0, 0, 0, 0, false, 0}, {0, 0, 0, 0, false, 0}};
  tvr_item items[] = {item, item};
#define ALLOCATING(allocator, n) tvr_resample_allocating(handle, NULL, allocator, items, n, &options)
  REFUSED(ALLOCATING(NULL, 1), "allocator is null");
  REFUSED(ALLOCATING(&hollow, 1), "allocate is null");
  EXPECT(ALLOCATING(&empty, 1) == TVR_SUCCESS && target_is(1000) && calls == 0);
  reset();
  for (int i = 0; i < 2; ++i) items[i].in.device_type = items[i].out.device_type = TVR_DEVICE_CUDA;
  EXPECT(ALLOCATING(&empty, 2) == TVR_ERROR_OUT_OF_MEMORY && calls == 1);
  /* It is asked for what the plan needs: enough, with none to spare, and within the query's size. */
  const tvr_workspace exact = {(void*)(1 << 20), asked}, less = {exact.data, asked - 1};
  EXPECT(ITEMS_QUERY() == TVR_SUCCESS && asked <= needs.size);
  EXPECT(lacks_only_a_gpu(tvr_resample(handle, NULL, &exact, items, 2, &options)));
  REFUSED(tvr_resample(handle, NULL, &less, items, 2, &options), "are needed");
  items[1].in.data = NULL;
  REFUSED(ALLOCATING(&empty, 2), "image 1: in: data is null");
  EXPECT(calls == 1);
}

/* AddressSanitizer has its own malloc, which cannot be made to fail. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
static bool starved;
void* __libc_malloc(size_t size);
void* malloc(size_t size) { return starved ? NULL : __libc_malloc(size); }

static void out_of_memory(void) {
  const tvr_batch ins = {&in, 1}, outs = {&out, 1};
  tvr_handle another = NULL;
  starved = true;
  const tvr_status statuses[] = {tvr_create(&another, NULL), resize(), BATCH(&ins, &outs)};
  starved = false;
  for (int i = 0; i < 3; ++i) EXPECT(statuses[i] == TVR_ERROR_OUT_OF_MEMORY);
  EXPECT(strstr(tvr_last_error(), "memory") && another == NULL && target_is(0));
  EXPECT(resize() == TVR_SUCCESS && target_is(1000));
  reset();
}
#else
static void out_of_memory(void) {}
#endif

int main(void) {
  const tvr_threads half_set = {NULL, NULL, NULL};
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  reset();
  REFUSED(tvr_create(NULL, NULL), "handle is null");
  REFUSED(tvr_create(&handle, &half_set), "threads");
  EXPECT(tvr_create(&handle, NULL) == TVR_SUCCESS);
  queries();
  tensors();
  workspaces();
  batches();
  general_form();
  general_workspaces();
  allocators();
  out_of_memory();
  tvr_destroy(handle);
  tvr_destroy(NULL);
  return failures != 0;
}
