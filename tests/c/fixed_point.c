/* Random jobs under each match. Every instruction set must give the bytes of the plain route, and
 * touch nothing outside its views. A C program, so that it also runs for Arm and under emulation.
 *
 * Arguments: the number of jobs, and then instruction sets that must not be missing. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tvresize.h"

void tvr_probe_begin(const char* name);
const char* tvr_probe_ran(void);

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static const char* const sets[] = {"portable", "avx2", "avx512_vnni"};
static int runs[COUNT(sets)];
static int seed, shared_runs;
static tvr_handle alone, pooled;
static uint64_t state;

static void require(bool condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "job %d: %s (last error: %s)\n", seed, what, tvr_last_error());
  exit(1);
}

static int below(int end) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % (uint64_t)end);
}

static int any_side(void) {
  static const int most[] = {5, 20, 70, 70, 150};
  return 1 + below(most[below(COUNT(most))]);
}

/* ---- Memory that begins or ends at a page that cannot be touched ---- */

typedef struct {
  uint8_t *mapping, *data;
  size_t mapped, size;
} fenced;

static fenced fence(size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), inside = (size + page - 1) / page * page;
  uint8_t* mapping = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapping != MAP_FAILED, "mmap");
  require(mprotect(mapping + page, inside, PROT_READ | PROT_WRITE) == 0, "mprotect");
  return (fenced){mapping, mapping + page + (below(4) ? inside - size : 0), inside + 2 * page,
                  size};
}

/* A tensor in some order of its dimensions, some of which have gaps. */
static tvr_tensor any_tensor(const int64_t shape[4], tvr_dtype dtype, int size, fenced* memory) {
  static const int orders[][3] = {{3, 2, 1}, {3, 2, 1}, {1, 3, 2}, {1, 3, 2},
                                  {1, 3, 2}, {3, 1, 2}, {2, 3, 1}}; /* innermost first */
  const int* order = orders[below(COUNT(orders))];
  tvr_tensor tensor = {.dtype = dtype, .layout = TVR_NCHW};
  int64_t stride = below(12) ? size : 2 * size, span = size;
  for (int i = 0; i < 4; ++i) {
    const int d = i < 3 ? order[i] : 0;
    tensor.shape[d] = shape[d];
    tensor.strides[d] = stride;
    span += (shape[d] - 1) * stride;
    stride *= shape[d] + (below(3) == 0);
  }
  *memory = fence((size_t)span);
  tensor.data = memory->data;
  return tensor;
}

static tvr_axis any_steps(int64_t in, int64_t* out) {
  tvr_axis steps = {.box_size = (int32_t)in, .flip = below(4) == 0};
  if (below(4) == 0) {
    steps.box_start = below((int)in + 8) - 8;
    steps.box_size = 1 + below((int)in + 8);
  }
  *out = steps.resized = below(6) ? (int32_t)*out : steps.box_size;
  if (below(4) == 0) {
    steps.offset = below(steps.resized + 20) - 20;
    *out = 1 + below(steps.resized + 30);
  }
  return steps;
}

/* ---- One job ---- */

/* Zeroes the bytes between the pixels of each row, which TVR_JOB_OWNS_GAPS lets a kernel change. */
static void clear_gaps(const tvr_tensor* out) {
  const int64_t *shape = out->shape, *strides = out->strides;
  for (int64_t row = 0; row < shape[0] * shape[2]; ++row) {
    uint8_t* pixel =
        (uint8_t*)out->data + row / shape[2] * strides[0] + row % shape[2] * strides[2];
    for (int64_t x = 0; x + 1 < shape[3]; ++x, pixel += strides[3]) {
      memset(pixel + shape[1], 0, (size_t)(strides[3] - shape[1]));
    }
  }
}

/* A pool that only pretends to have threads, which is enough to have large jobs cut into tiles. */
static int32_t many_threads(void* pool) { return (void)pool, 8; }
static void in_turn(void* pool, int64_t n, void (*body)(int64_t, int64_t, void*), void* arg) {
  (void)pool;
  for (int64_t i = 0; i < n; ++i) body(i, i + 1, arg);
}

static void run(tvr_handle handle, const tvr_request* request, fenced out, const char* forced) {
  memset(out.data, 0x5a, out.size);
  tvr_probe_begin(forced);
  require(tvr_submit(handle, NULL, request) == TVR_SUCCESS, "refused");
  if (request->jobs->flags) clear_gaps(&request->jobs->out);
}

static void compare(const tvr_request* request, fenced out) {
  run(alone, request, out, "plain");
  require(strstr(tvr_probe_ran(), "fixed_") == NULL && strstr(tvr_probe_ran(), "taps_avx") == NULL,
          "a tuned kernel made the reference");
  uint8_t* expected = memcpy(malloc(out.size), out.data, out.size);
  for (int i = 0; i < COUNT(sets); ++i) {
    char kernel[32];
    snprintf(kernel, sizeof kernel, "fixed_%s", sets[i]);
    run(pooled, request, out, sets[i]);
    shared_runs += strstr(tvr_probe_ran(), "threads") != NULL;
    runs[i] += strstr(tvr_probe_ran(), kernel) != NULL;
    require(memcmp(expected, out.data, out.size) == 0, kernel);
  }
  free(expected);
}

/* With any arithmetic or none, a lookup replaces the bytes that the same job gives without it. */
static void check_lookup(tvr_request request, fenced out, int size) {
  tvr_job job = *request.jobs;
  const tvr_tensor lookup = *request.lookup, target = job.out;
  const int64_t *shape = target.shape, count = shape[0] * shape[1] * shape[2] * shape[3];
  const char* set = sets[below(COUNT(sets))];
  job.flags = 0;
  request.jobs = &job;
  if (below(4)) request.match = TVR_MATCH_NONE;
  if (below(3) == 0)
    request.options.interpolation =
        request.match == TVR_MATCH_OPENCV ? TVR_NEAREST_FLOOR : TVR_NEAREST;
  run(pooled, &request, out, set);

  fenced bytes;
  job.out = any_tensor(shape, TVR_UINT8, 1, &bytes);
  request.lookup = NULL;
  run(pooled, &request, bytes, set);
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t *byte = bytes.data, *element = out.data, *entries = lookup.data;
    for (int64_t d = 3, rest = i; d >= 0; rest /= shape[d--]) {
      byte += rest % shape[d] * job.out.strides[d];
      element += rest % shape[d] * target.strides[d];
      if (d == 1 && lookup.shape[0] > 1) entries += rest % shape[d] * lookup.strides[0];
    }
    require(memcmp(element, entries + *byte * size, (size_t)size) == 0, "lookup");
  }
  munmap(bytes.mapping, bytes.mapped);
}

static void check_any_job(void) {
  static const int channel_counts[] = {1, 1, 2, 3, 3, 3, 4, 5, 9};
  const int channels = channel_counts[below(COUNT(channel_counts))];
  int64_t from[4] = {1 + (below(8) == 0), channels, any_side(), any_side()};
  int64_t to[4] = {from[0], channels, any_side(), any_side()};
  for (int i = 0; i < 2; ++i) { /* several strips, pieces and tiles, and wide windows */
    if (below(12) == 0) (i ? from : to)[2 + seed % 2] = 1 + below(5000);
  }

  tvr_job job = {.y = any_steps(from[2], &to[2])};
  job.x = any_steps(from[3], &to[3]);
  tvr_request request = TVR_REQUEST_INIT;
  request.jobs = &job;
  request.count = 1;
  request.match = TVR_MATCH_TORCHVISION + below(5);
  const bool pillow = request.match != TVR_MATCH_TORCHVISION;
  request.options.interpolation = TVR_LINEAR + below(pillow ? 5 : 3);
  request.options.antialias = pillow || request.options.interpolation == TVR_LANCZOS || below(2);
  if (request.match == TVR_MATCH_OPENCV)
    request.options = (tvr_options){.interpolation = TVR_LINEAR};

  static const struct {
    tvr_dtype dtype;
    int size;
  } targets[] = {{TVR_UINT8, 1}, {TVR_FLOAT16, 2}, {TVR_FLOAT32, 4}, {TVR_FLOAT64, 8}};
  static const double mean[9] = {.1, .2, .3, .4, .5, .6, .7, .8, .9},
                      std[9] = {9, 8, 7, 6, 5, 4, 3, 2, 1};
  const int target = below(3) ? 0 : below(COUNT(targets)), size = targets[target].size;
  const int store = below(target ? 3 : 12), rows = below(2) ? channels : 1;
  const fenced entries = fence((size_t)(rows * 256 * size));
  for (size_t i = 0; i < entries.size; ++i) entries.data[i] = (uint8_t)below(256);
  const tvr_tensor lookup = {
      entries.data,   TVR_DEVICE_CPU,          0, targets[target].dtype, TVR_HWC,
      {rows, 256, 1}, {256 * size, size, size}};
  if (store == 0) request.lookup = &lookup;
  if (store == 1 && target > 0) request.options.mean = mean, request.options.std = std;

  fenced in, out;
  job.in = any_tensor(from, TVR_UINT8, 1, &in);
  job.out = any_tensor(to, lookup.dtype, size, &out);
  if (job.out.strides[1] == 1 && job.out.strides[2] > job.out.strides[3] && below(2)) {
    job.flags = TVR_JOB_OWNS_GAPS;
  }
  const bool stark = below(2); /* black and white makes filters overshoot the most */
  for (size_t i = 0; i < in.size; ++i) in.data[i] = (uint8_t)(stark ? 255 * below(2) : below(256));

  compare(&request, out);
  if (request.lookup != NULL) check_lookup(request, out, size);
  const fenced all[] = {in, out, entries};
  for (int i = 0; i < COUNT(all); ++i) munmap(all[i].mapping, all[i].mapped);
}

int main(int argc, char** argv) {
  const int jobs = argc > 1 ? atoi(argv[1]) : 1000;
  const tvr_threads pool = {many_threads, in_turn, NULL};
  require(tvr_create(&alone, NULL) == TVR_SUCCESS, "tvr_create");
  require(tvr_create(&pooled, &pool) == TVR_SUCCESS, "tvr_create");
  for (seed = 0; seed < jobs; ++seed) {
    state = 0x9e3779b97f4a7c15u * (uint64_t)(seed + 1);
    check_any_job();
  }
  tvr_destroy(alone);
  tvr_destroy(pooled);
  require(shared_runs > 0, "no job was cut into tiles");

  for (int i = 0; i < COUNT(sets); ++i) {
    bool wanted = i == 0;
    for (int k = 2; k < argc; ++k) wanted |= strcmp(argv[k], sets[i]) == 0;
    printf("%s ran %d of %d jobs\n", sets[i], runs[i], jobs);
    require(!wanted || runs[i] > jobs / 2, "an instruction set did not run");
  }
  return 0;
}
