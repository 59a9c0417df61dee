/* tvr_submit and tvr_query from plain C: structs of other releases' sizes, and each of their
 * fields. Prints each broken expectation; exits 0 if there is none. */
#include <stdio.h>
#include <string.h>
#include <tvresize.h>

static int failures;
static tvr_handle handle;

/* Two channels of 2x2, to one pixel. Two rounded passes make the first channel 1, and one rounding
 * makes it 0. */
static uint8_t source[2][2][2] = {{{0, 1}, {0, 0}}, {{9, 9}, {9, 9}}}, target[2][2];
static uint8_t entries[2][256];
static tvr_tensor table;

/* Each with room for the fields of a later release. */
static struct {
  tvr_request request;
  uint64_t later;
} call;
static struct {
  tvr_job job;
  uint64_t later;
} jobs[2];
static tvr_request* const request = &call.request;
static tvr_job* const job = &jobs[0].job;

static void reset(void) {
  const tvr_request fresh = TVR_REQUEST_INIT;
  const tvr_tensor in = {source, TVR_DEVICE_CPU, 0, TVR_UINT8, TVR_CHW, {2, 2, 2}, {4, 2, 1}};
  const tvr_tensor out = {NULL, TVR_DEVICE_CPU, 0, TVR_UINT8, TVR_CHW, {2, 1, 1}, {1, 1, 1}};
  const tvr_tensor rows = {entries, TVR_DEVICE_CPU, 0,          TVR_UINT8,
                           TVR_HWC, {2, 256, 1},    {256, 1, 1}};
  memset(jobs, 0, sizeof jobs);
  for (int i = 0; i < 2; ++i) {
    jobs[i].job.in = in;
    jobs[i].job.out = out;
    jobs[i].job.out.data = target[i];
  }
  table = rows;
  call.later = 0;
  *request = fresh;
  request->jobs = job;
  request->count = 1;
  request->options.interpolation = TVR_LINEAR;
  request->options.antialias = true;
  memset(target, 77, sizeof target);
}

static void expect(bool holds, int line) {
  if (!holds) printf("line %d (last error: %s)\n", line, tvr_last_error());
  failures += !holds;
  reset();
}

static bool gives(uint8_t first, uint8_t second) {
  tvr_workspace_requirements needs = {1, 0};
  bool right = tvr_query(handle, request, &needs) == TVR_SUCCESS && needs.size == 0 &&
               tvr_submit(handle, NULL, request) == TVR_SUCCESS;
  for (int i = 0; i < request->count; ++i) right &= target[i][0] == first && target[i][1] == second;
  return right;
}

static bool says(tvr_status status, const char* message) {
  return status == TVR_ERROR_INVALID_ARGUMENT && strstr(tvr_last_error(), message);
}

static bool submit_says(const char* message) {
  return says(tvr_submit(handle, NULL, request), message) && target[0][0] == 77;
}

static bool both_say(const char* message) {
  tvr_workspace_requirements needs;
  return says(tvr_query(handle, request, &needs), message) && submit_says(message);
}

#define EXPECT(condition) expect(condition, __LINE__)
#define REFUSED(change, message) EXPECT((change, both_say(message)))

static void pointers(void) {
  const tvr_workspace workspace = {NULL, 0};
  const tvr_allocator hollow = {NULL, NULL};
  tvr_workspace_requirements needs;
  EXPECT(gives(0, 9));
  EXPECT(says(tvr_submit(NULL, NULL, request), "handle"));
  EXPECT(says(tvr_submit(handle, NULL, NULL), "request is null"));
  EXPECT(says(tvr_query(NULL, request, &needs), "handle"));
  EXPECT(says(tvr_query(handle, NULL, &needs), "request is null"));
  EXPECT(says(tvr_query(handle, request, NULL), "requirements"));
  REFUSED(request->jobs = NULL, "jobs is null");
  REFUSED(request->count = -1, "negative");
  EXPECT((request->workspace = &workspace, gives(0, 9)));
  EXPECT((request->allocator = &hollow, submit_says("allocate is null")));

  job->in.data = job->out.data = NULL;
  EXPECT(tvr_query(handle, request, &needs) == TVR_SUCCESS && submit_says("data is null"));
}

static void as_a_later_release(void) {
  request->request_size = sizeof call;
  request->job_size = sizeof *jobs;
  request->count = 2;
}

static void sizes(void) {
  EXPECT((as_a_later_release(), gives(0, 9)));
  REFUSED((as_a_later_release(), call.later = 1), "request: sets a field");
  REFUSED((as_a_later_release(), jobs[1].later = 1), "image 1: job: sets a field");
  REFUSED(request->request_size = 0, "request_size");
  REFUSED(request->request_size = offsetof(tvr_request, allocator), "request_size");
  REFUSED(request->flags = 4, "request: unknown flags");
  EXPECT((request->flags = 4, request->request_size = offsetof(tvr_request, flags), gives(0, 9)));
  REFUSED(request->request_size = SIZE_MAX - 7, "request_size");
  REFUSED(request->job_size = sizeof(tvr_item) - 8, "job_size");
  REFUSED(request->job_size += 1, "job_size");

  /* The smallest job is a tvr_item, so what follows that is not read. */
  REFUSED(job->flags = 2, "unknown flags");
  EXPECT((job->flags = 2, request->job_size = sizeof(tvr_item), gives(0, 9)));
}

static void as_int8(void) { job->in.dtype = job->out.dtype = TVR_INT8; }

static void matches(void) {
  tvr_options* const options = &request->options;
  REFUSED(request->match = -1, "unknown match");
  REFUSED(request->match = TVR_MATCH_OPENCV + 1, "unknown match");
  for (tvr_match match = TVR_MATCH_TORCHVISION; match <= TVR_MATCH_PILLOW_13; ++match) {
    EXPECT((request->match = match, gives(1, 9)));
    EXPECT((request->match = match, as_int8(), options->interpolation = TVR_NEAREST, gives(0, 9)));
    REFUSED((request->match = match, as_int8()), "need uint8");
    REFUSED((request->match = match, job->x.scale = 1.5), "no scale");
    REFUSED((request->match = match, options->coordinates = TVR_ALIGN_CORNERS), "no coordinates");
    REFUSED((request->match = match, options->transpose = true), "transpose");
  }
  REFUSED((request->match = TVR_MATCH_PILLOW_10, options->antialias = false), "require antialias");
  REFUSED((request->match = TVR_MATCH_TORCHVISION, options->interpolation = TVR_BOX), "'box'");

  REFUSED(request->match = TVR_MATCH_OPENCV, "does not antialias");
#define AS_OPENCV(change) (request->match = TVR_MATCH_OPENCV, options->antialias = false, change)
  EXPECT(AS_OPENCV(gives(0, 9)));
  EXPECT(AS_OPENCV((as_int8(), options->interpolation = TVR_NEAREST_FLOOR, gives(0, 9))));
  REFUSED(AS_OPENCV(as_int8()), "need uint8");
  REFUSED(AS_OPENCV(options->interpolation = TVR_CUBIC), "not 'bicubic'");
  REFUSED(AS_OPENCV(options->interpolation = TVR_NEAREST), "not 'nearest-exact'");
}

static void lookups(void) {
  const double ones[] = {1, 1};
  for (int i = 0; i < 256; ++i) entries[0][i] = 255 - i, entries[1][i] = 2 * i;
#define WITH_TABLE(change) (request->lookup = &table, change)
  EXPECT(WITH_TABLE(gives(255, 18)));
  EXPECT((WITH_TABLE(table.shape[0] = 1), gives(255, 246)));
  EXPECT((WITH_TABLE(request->match = TVR_MATCH_PILLOW_13), gives(254, 18)));
  REFUSED(WITH_TABLE(table.data = NULL), "lookup: data is null");
  REFUSED(WITH_TABLE(table.shape[0] = 3), "3 rows");
  REFUSED(WITH_TABLE(table.shape[1] = 255), "256 values");
  REFUSED(WITH_TABLE(table.strides[0] = 512), "dense");
  REFUSED(WITH_TABLE(table.dtype = TVR_INT8), "lookup: dtype");
  REFUSED(WITH_TABLE(table.device_type = TVR_DEVICE_CUDA), "host memory");
  REFUSED(WITH_TABLE(as_int8()), "uint8 input");
  REFUSED(WITH_TABLE(request->options.mean = request->options.std = ones), "excludes mean");
}

/* The result lies beyond the resized box. */
static void all_border(const double* fill) {
  job->y.resized = job->y.offset = 1;
  request->fill = fill;
}

static void borders_and_channels(void) {
  const double fill[] = {3, 4}, too_much[] = {3, 256};
  const int32_t swapped[] = {1, 0}, twice[] = {1, 1}, absent[] = {0, 2};
  EXPECT((all_border(fill), gives(3, 4)));
  EXPECT((all_border(fill), request->lookup = &table, gives(252, 8)));
  EXPECT((all_border(NULL), request->lookup = &table, gives(255, 0)));
  EXPECT(
      (all_border(NULL), request->lookup = &table, request->flags = TVR_ZERO_BORDER, gives(0, 0)));
  EXPECT((request->channels = swapped, gives(9, 0)));
  EXPECT((request->channels = twice, request->lookup = &table, gives(246, 18)));
  EXPECT((request->channels = twice, job->out.shape[0] = 1, gives(9, 77)));
  EXPECT((job->out.dtype = TVR_INT8, gives(0, 4)));
  EXPECT((job->out.dtype = TVR_INT8, request->flags = TVR_KEEP_RANGE, gives(0, 9)));
  REFUSED(request->channels = absent, "channels[1] is 2");
  REFUSED(request->fill = too_much, "fill: 256");
  REFUSED((request->fill = fill, request->flags = TVR_ZERO_BORDER), "fill excludes");
}

/* The numbers 0 to 31 in 4 rows, as patches of 2x2 in blocks of 2x2, each stored twice. */
static uint8_t numbers[32], rows[8][2][4];

static void as_patches(void) {
  const tvr_tensor in = {numbers, TVR_DEVICE_CPU, 0, TVR_UINT8, TVR_CHW, {1, 4, 8}, {32, 8, 1}};
  const tvr_tensor out = {rows, TVR_DEVICE_CPU, 0, TVR_UINT8, TVR_CHW, {1, 2, 2}, {4, 2, 1}};
  const tvr_patches patches = {2, 8, 4};
  for (int i = 0; i < 32; ++i) numbers[i] = i;
  job->in = in;
  job->out = out;
  job->y.resized = 4;
  job->x.resized = 8;
  job->repeats = 1;
  request->patches = patches;
}

/* `mirrored` has the bits of a number that the flips invert. */
static bool gives_patches(int mirrored) {
  const int corners[] = {0, 2, 16, 18, 4, 6, 20, 22}, within[] = {0, 1, 8, 9};
  bool right = tvr_submit(handle, NULL, request) == TVR_SUCCESS;
  for (int i = 0; i < 64; ++i) {
    right &= rows[i / 8][i / 4 % 2][i % 4] == ((corners[i / 8] + within[i % 4]) ^ mirrored);
  }
  return right;
}

static void patches(void) {
  EXPECT((as_patches(), gives_patches(0)));
  EXPECT((as_patches(), job->y.flip = true, gives_patches(24)));
  EXPECT((as_patches(), job->x.flip = true, gives_patches(7)));
  REFUSED(job->repeats = 1, "repeats need patches");
  REFUSED((as_patches(), job->repeats = -1), "repeats must be");
  REFUSED((as_patches(), job->x.resized = 6), "multiple of 4");
  REFUSED((as_patches(), job->y.resized = 0), "multiple of 4");
  REFUSED((as_patches(), job->y.offset = 4), "no offset");
  REFUSED((as_patches(), job->out.shape[2] = 1), "a patch of 2x2");
  REFUSED((as_patches(), request->patches.merge = -1), "merge must be");
  REFUSED((as_patches(), request->patches.stride = 0), "stride must be");
  REFUSED((as_patches(), request->patches.stride = (int64_t)1 << 59), "overflows");
  REFUSED((as_patches(), request->patches.repeat_stride = 0), "need a repeat_stride");
}

/* A volume of two planes, each a row of two. */
static float planes[2][2] = {{0, 8}, {4, 16}}, grown[4][3];

static void as_volume(int64_t out_planes) {
  const tvr_tensor in = {planes, TVR_DEVICE_CPU, 0, TVR_FLOAT32, TVR_CHW, {1, 1, 2}, {4, 4, 4}};
  const tvr_depth depth = {2, out_planes, sizeof planes[0], sizeof grown[0], 0};
  job->in = job->out = in;
  job->out.data = grown;
  job->depth = depth;
  memset(grown, 0, sizeof grown);
}

static bool gives_plane(int index, float first, float second, float third) {
  const float* plane = grown[index];
  return tvr_submit(handle, NULL, request) == TVR_SUCCESS && plane[0] == first &&
         plane[1] == second && plane[2] == third;
}

static void volumes(void) {
  static const double zero = 0;
  EXPECT((as_volume(1), gives_plane(0, 2, 12, 0)));
  EXPECT((as_volume(2), gives_plane(1, 4, 16, 0)));
  EXPECT((as_volume(4), gives_plane(1, 1, 10, 0)));
  EXPECT((as_volume(4), job->depth.scale = 0.25, gives_plane(2, 0.5, 9, 0)));
  EXPECT((as_volume(4), request->options.interpolation = TVR_NEAREST, gives_plane(2, 4, 16, 0)));
  EXPECT((as_volume(3), request->options.interpolation = TVR_AREA, gives_plane(1, 2, 12, 0)));
  EXPECT((as_volume(1), request->options.transpose = true, gives_plane(0, 4, 24, 0)));
  EXPECT((as_volume(1), job->x.flip = true, gives_plane(0, 12, 2, 0)));
  EXPECT((as_volume(1), job->out.shape[2] = job->x.box_size = 3, job->x.box_start = -1,
          gives_plane(0, 0, 2, 12)));
  /* An image and a volume in one request. */
  EXPECT((as_volume(1), jobs[1].job = *job, jobs[1].job.out.data = grown[1],
          memset(&job->depth, 0, sizeof job->depth), request->count = 2,
          request->job_size = sizeof jobs[0], gives_plane(0, 0, 8, 0) && gives_plane(1, 2, 12, 0)));
  REFUSED(as_volume(0), "out: the depth must be");
  REFUSED(job->depth.scale = 2, "in: the depth must be");
  REFUSED((as_volume(4), job->depth.in_planes = (int64_t)1 << 31), "in: the depth must be");
  REFUSED((as_volume(4), job->depth.in_stride = 0), "in: the stride between planes");
  REFUSED((as_volume(4), job->depth.out_stride = 9), "out: the stride between planes");
  REFUSED((as_volume(4), job->depth.out_stride = 4), "out: the strides make elements overlap");
  REFUSED((as_volume(4), job->depth.out_stride = (int64_t)1 << 59), "overflows");
  REFUSED((as_volume(4), job->depth.scale = 1), "depth: with scale");
  REFUSED((as_volume(4), job->out.dtype = TVR_FLOAT16), "volumes allow no");
  REFUSED((as_volume(4), request->fill = &zero), "volumes allow no");
}

static void area(void) {
  tvr_options* const options = &request->options;
  EXPECT((options->interpolation = TVR_AREA, options->antialias = false, gives(0, 9)));
  REFUSED((options->interpolation = TVR_AREA, job->x.scale = 2), "'area' allows no scale");
  REFUSED((options->interpolation = TVR_AREA, options->coordinates = TVR_ALIGN_CORNERS),
          "'area' allows no coordinates");
  REFUSED((options->interpolation = TVR_AREA, request->match = TVR_MATCH_PILLOW_13),
          "match allows no interpolation 'area'");
}

int main(void) {
  EXPECT(tvr_create(&handle, NULL) == TVR_SUCCESS);
  pointers();
  sizes();
  matches();
  lookups();
  borders_and_channels();
  patches();
  volumes();
  area();
  tvr_destroy(handle);
  return failures != 0;
}
