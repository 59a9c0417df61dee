/* A seeded property test of the C API. Each round draws a call that is accepted, and then spoils
 * one thing in it: the call must be refused with a message of its own, and write nothing. It hides
 * the GPUs from itself, so that CUDA descriptors may point to host memory. */
#define _POSIX_C_SOURCE 200112L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tvresize.h>

enum { ROUNDS = 20000, MOST_ITEMS = 3, ROOM = 2048 /* 8-byte words for each tensor */ };
enum Entry { RESIZE, BATCH, RESAMPLE, CORRELATE, ENTRIES };

typedef struct Call {
  enum Entry entry;
  tvr_handle handle;
  void* stream;
  int32_t count;
  tvr_item items[MOST_ITEMS];
  tvr_tensor kernel;
  tvr_options options;
  tvr_workspace workspace;
  int null_argument; /* 1 for the first pointer to a descriptor, 2 for the second */
} Call;

static uint64_t sources[ROOM], written[MOST_ITEMS + 1][ROOM], state = 1;
static const int element_sizes[] = {1, 2, 2, 2, 2, 4, 8, 1, 4, 8, 1};

static int below(int n) {
  state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (int)((state >> 33) % (uint64_t)n);
}

#define ONE_OF(type, ...) \
  ((type[]){__VA_ARGS__}[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])
#define POWER(n) (INT64_C(1) << (n))

/* ---- Calls that are accepted ---- */

static int rank_of(const tvr_tensor* t) {
  return t->layout == TVR_NHWC || t->layout == TVR_NCHW ? 4 : 3;
}
static int channel_dim(const tvr_tensor* t) { return rank_of(t) - (t->layout >= TVR_CHW ? 3 : 1); }

/* `like` with these extents, and padded strides. */
static tvr_tensor shaped(tvr_tensor like, void* data, int n, int c, int h, int w) {
  const int64_t planar[] = {n, c, h, w}, interleaved[] = {n, h, w, c};
  const int rank = rank_of(&like), size = element_sizes[like.dtype];
  int64_t stride = size;
  like.data = data;
  for (int d = rank - 1; d >= 0; --d) {
    like.shape[d] = (like.layout >= TVR_CHW ? planar : interleaved)[d + 4 - rank];
    like.strides[d] = stride;
    stride = stride * like.shape[d] + size * below(3);
  }
  return like;
}

static Call draw(tvr_handle handle) {
  Call call = {.entry = below(ENTRIES), .handle = handle, .count = 1};
  tvr_tensor like = {.device_type = below(2), .dtype = below(TVR_BOOL + 1), .layout = below(4)};
  const int n = 2 + below(2), c = 2 + below(3);
  if (call.entry == CORRELATE) {
    const int h = 3 + below(6), w = 3 + below(6);
    like.dtype = TVR_FLOAT16 + below(3);
    like.layout = TVR_CHW + below(2);
    call.items[0].in = shaped(like, sources, n, c + 1, h, w);
    call.items[0].out = shaped(like, written[0], n, c, h - 1, w - 1);
    like.layout = TVR_CHW;
    call.kernel = shaped(like, sources, 1, 2, 2, 2);
    return call;
  }
  if (call.entry != RESIZE) call.count = 2 + below(MOST_ITEMS - 1);
  for (int i = 0; i < call.count; ++i) {
    const int sides[] = {2 + below(6), 2 + below(6), 2 + below(6), 2 + below(6)};
    call.items[i].in = shaped(like, sources, n, c, sides[0], sides[1]);
    call.items[i].out = shaped(like, written[i], n, c, sides[2], sides[3]);
  }
  call.options.interpolation = below(TVR_AREA + 1);
  call.options.antialias = call.options.interpolation >= TVR_LANCZOS || below(2);
  /* The size claimed is never used, for no GPU is reached. */
  call.workspace.data = (void*)(((uintptr_t)written[MOST_ITEMS] + 255) / 256 * 256);
  call.workspace.size = 1 << 20;
  return call;
}

static tvr_status submit(const Call* call) {
  const tvr_item* items = call->items;
  const tvr_options* options = &call->options;
  const tvr_tensor ins[] = {items[0].in, items[1].in, items[2].in};
  const tvr_tensor outs[] = {items[0].out, items[1].out, items[2].out};
  const tvr_batch in = {ins, call->count}, out = {outs, call->count};
#define FIRST(pointer) (call->null_argument == 1 ? NULL : pointer)
#define SECOND(pointer) (call->null_argument == 2 ? NULL : pointer)
  switch (call->entry) {
    case RESIZE:
      return tvr_resize(call->handle, call->stream, &call->workspace, FIRST(ins), SECOND(outs),
                        options->interpolation, options->antialias);
    case BATCH:
      return tvr_resize_batch(call->handle, call->stream, &call->workspace, FIRST(&in),
                              SECOND(&out), options->interpolation, options->antialias);
    case RESAMPLE:
      return tvr_resample(call->handle, call->stream, &call->workspace, FIRST(items), call->count,
                          SECOND(options));
    default:
      return tvr_correlate(call->handle, call->stream, FIRST(ins), SECOND(&call->kernel), outs);
  }
}

/* ---- Faults. Each function returns the name of the one that it made, or null if it does not
 * apply. ---- */

#define FAULT(applies, ...) return (applies) ? ((__VA_ARGS__), #__VA_ARGS__) : NULL

static int32_t unknown(int32_t last) { return ONE_OF(int32_t, -1, last + 1, INT32_MIN, INT32_MAX); }

static const char* spoil_tensor(tvr_tensor* t) {
  const int rank = rank_of(t), size = element_sizes[t->dtype], d = below(rank), c = channel_dim(t);
  int64_t *extent = &t->shape[d], *stride = &t->strides[d];
  switch (below(16)) {
    case 0: FAULT(true, t->data = NULL);
    case 1: FAULT(size > 1, t->data = (char*)t->data + 1 + below(size - 1));
    case 2: FAULT(true, t->data = (void*)(UINTPTR_MAX - 7));
    case 3: FAULT(true, t->dtype = unknown(TVR_BOOL));
    case 4: FAULT(true, t->layout = unknown(TVR_NCHW));
    case 5: FAULT(true, t->device_type = unknown(TVR_DEVICE_CUDA));
    case 6: FAULT(true, t->device_type = !t->device_type);
    case 7: FAULT(t->device_type == TVR_DEVICE_CUDA, t->device_index = unknown(0));
    case 8: FAULT(true, *extent = ONE_OF(int64_t, 0, -1, -*extent, INT32_MIN, INT64_MIN));
    case 9: FAULT(true, *extent = ONE_OF(int64_t, POWER(31), POWER(32) + *extent, INT64_MAX));
    case 10: FAULT(true, *stride = ONE_OF(int64_t, 0, -*stride, -POWER(31), INT64_MIN));
    case 11: FAULT(true, *stride = ONE_OF(int64_t, POWER(60), POWER(62), INT64_MAX - 7));
    case 12: FAULT(size > 1, *stride += 1 + below(size - 1));
    case 13: FAULT(d + 1 < rank, *stride = stride[1] * (1 + below((int)extent[1] - 1)));
    case 14: FAULT(true, t->shape[0] = INT32_MAX, t->strides[0] = POWER(30 + below(33)));
    default: FAULT(true, t->shape[c] -= 1);
  }
}

static const char* spoil_steps(tvr_axis* axis, tvr_options* options) {
  static const double ones[] = {1, 1, 1, 1}, zeros[] = {0, 0, 0, 0};
  switch (below(7)) {
    case 0: FAULT(true, axis->box_size = ONE_OF(int32_t, -1, INT32_MIN));
    case 1: FAULT(true, axis->resized = ONE_OF(int32_t, -1, INT32_MIN));
    case 2: FAULT(true, axis->scale = ONE_OF(double, -1, 1e-30, 1e30, INFINITY, NAN));
    case 3: FAULT(true, options->coordinates = unknown(TVR_TF_HALF_PIXEL_FOR_NN));
    case 4: FAULT(true, options->rounding = unknown(TVR_ROUND_PREFER_CEIL));
    case 5: FAULT(true, options->mean = ones, options->std = below(2) ? zeros : NULL);
    default: FAULT(true, options->transpose = true, axis->flip = true);
  }
}

static const char* spoil(Call* call) {
  tvr_item* item = &call->items[below(call->count)];
  const bool on_gpu = item->in.device_type == TVR_DEVICE_CUDA, several = call->count > 1;
  switch (below(20)) {
    case 0: FAULT(true, call->handle = NULL);
    case 1: FAULT(true, call->null_argument = 1 + below(2));
    case 2: FAULT(!on_gpu, call->stream = sources);
    case 3: FAULT(several, call->count = ONE_OF(int32_t, -1, INT32_MIN));
    case 4: FAULT(call->entry != CORRELATE, call->options.interpolation = unknown(TVR_AREA));
    case 5: FAULT(on_gpu && several, call->workspace.data = NULL);
    case 6: FAULT(on_gpu && several, call->workspace.size = (size_t)below(32));
    case 7:
      FAULT(on_gpu && several, call->workspace.data = (char*)call->workspace.data + 1 + below(15));
    case 8: return call->entry == CORRELATE ? spoil_tensor(&call->kernel) : NULL;
    case 9:
    case 10:
    case 11:
      return call->entry == RESAMPLE ? spoil_steps(below(2) ? &item->y : &item->x, &call->options)
                                     : NULL;
    default: return spoil_tensor(below(2) ? &item->in : &item->out);
  }
}

/* ---- The properties ---- */

static bool nothing_is_written(void) {
  static const uint64_t zeros[MOST_ITEMS + 1][ROOM];
  return memcmp(written, zeros, sizeof written) == 0;
}

/* The call got as far as it can without a GPU. A fault in the planner is TVR_ERROR_INTERNAL too. */
static bool lacks_only_a_gpu(tvr_status status) {
  if (*tvr_cuda_architectures() == '\0') return status == TVR_ERROR_NOT_BUILT;
  return status == TVR_ERROR_INTERNAL && (strstr(tvr_last_error(), "Update the driver") ||
                                          strstr(tvr_last_error(), "starting CUDA"));
}

static const char* check_a_fault(tvr_handle handle) {
  Call call = draw(handle);
  const bool on_gpu = call.items[0].in.device_type == TVR_DEVICE_CUDA;
  const tvr_status status = submit(&call);
  const bool accepted = on_gpu ? lacks_only_a_gpu(status) : status == TVR_SUCCESS;
  if (!accepted || nothing_is_written() != on_gpu) return "the call before any fault";
  memset(written, 0, sizeof written);

  const char* fault = NULL;
  while (fault == NULL) fault = spoil(&call);
  const tvr_threads stale = {NULL, NULL, NULL};
  tvr_create(&handle, &stale); /* leaves a message about "threads" */
  const bool refused = submit(&call) == TVR_ERROR_INVALID_ARGUMENT;
  const bool explained = *tvr_last_error() != '\0' && !strstr(tvr_last_error(), "threads");
  return refused && explained && nothing_is_written() ? NULL : fault;
}

/* Any numbers at all get an answer or a refusal that leaves `needs` alone. Small ones in a legal
 * mode get an answer. */
static const char* check_a_query(tvr_handle handle) {
  int32_t v[6];
  bool positive = true, small = true;
  for (int i = 0; i < 6; ++i) {
    v[i] = below(2)
               ? 1 + below(9)
               : ONE_OF(int32_t, INT32_MIN, -1, 65536, 1 << 24, 1 << 30, INT32_MAX - 1, INT32_MAX);
    positive = positive && v[i] > 0;
    small = small && v[i] >= 1 && v[i] <= 9;
  }
  tvr_workspace_requirements needs = {7, 0};
  const tvr_interpolation mode = below(TVR_AREA + 1);
  const bool antialias = below(2), batch = v[0] > 0 && below(2);
  const tvr_status status = batch ? tvr_resize_batch_workspace(handle, 1, v + 1, v + 2, v + 3,
                                                               v + 4, v[5], mode, antialias, &needs)
                                  : tvr_resize_workspace(handle, v[0], v[1], v[2], v[3], v[4], v[5],
                                                         mode, antialias, &needs);
  const bool answered =
      status == TVR_SUCCESS && positive && needs.alignment > 0 && needs.size <= (uint64_t)POWER(61);
  const bool refused = status == TVR_ERROR_INVALID_ARGUMENT && needs.size == 7;
  const bool legal = small && (mode < TVR_LANCZOS || mode == TVR_AREA || antialias);
  return answered || (refused && !legal) ? NULL : "a workspace query";
}

/* Crops and offsets that lie as far outside the image as they can are legal. */
static const char* check_far_steps(tvr_handle handle) {
  Call call = draw(handle);
  if (call.entry != RESAMPLE) return NULL;
  tvr_axis* axes[] = {&call.items[0].y, &call.items[0].x};
  for (int i = 0; i < 2; ++i) {
#define FAR ONE_OF(int32_t, 0, 0, -3, 2, INT32_MIN, INT32_MAX)
    axes[i]->box_start = FAR;
    axes[i]->offset = FAR;
    axes[i]->resized = ONE_OF(int32_t, 0, 1, 9, INT32_MAX);
    /* With antialias, every pixel of a box costs time. */
    axes[i]->box_size = ONE_OF(int32_t, 0, 1, 9, call.options.antialias ? 3000 : INT32_MAX);
    axes[i]->flip = below(2);
  }
  const tvr_status status = submit(&call);
  memset(written, 0, sizeof written);
  const bool on_gpu = call.items[0].in.device_type == TVR_DEVICE_CUDA;
  return (on_gpu ? lacks_only_a_gpu(status) : status == TVR_SUCCESS) ? NULL : "far steps";
}

int main(void) {
  const char* (*const checks[])(tvr_handle) = {check_a_fault, check_a_query, check_far_steps};
  tvr_handle handle = NULL;
  int failures = 0;
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  memset(sources, 0x41, sizeof sources);
  tvr_create(&handle, NULL);
  for (int round = 0; round < 3 * ROUNDS && failures < 10; ++round) {
    const char* failed = checks[round % 3](handle);
    if (failed != NULL) printf("round %d: %s (last error: %s)\n", round, failed, tvr_last_error());
    failures += failed != NULL;
  }
  tvr_destroy(handle);
  return failures != 0;
}
