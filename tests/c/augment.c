/* tvr_augment on the CPU, from plain C. Prints each broken expectation. */
#include <math.h>

#include "expect.h"

enum { kHeight = 19, kWidth = 37 };

static tvr_handle handle;
static uint8_t in[2][kHeight][kWidth][3], out[2][3][kHeight][kWidth];

static tvr_operation warp(tvr_interpolation mode, double a, double b, double c, double d, double e,
                          double f) {
  return (tvr_operation){TVR_AFFINE, 0, {.affine = {{a, b, c, d, e, f}, mode, {1, 2, 3}}}};
}

int main(void) {
  EXPECT(tvr_create(&handle, NULL) == TVR_SUCCESS);
  for (size_t i = 0; i < sizeof in; ++i) ((uint8_t*)in)[i] = (uint8_t)(i * i / 7);

  /* Image 0 moves two columns to the left and is inverted. Image 1 is left alone. */
  tvr_operation operations[9] = {warp(TVR_CUBIC, 1, 0, 2, 0, 1, 0), {.kind = TVR_TABLE}};
  for (int level = 0; level < 256; ++level) operations[1].with.table[level] = 255 - level;
  const int32_t counts[] = {2, 0};
  const uint8_t colour[] = {7, 8, 9};
  const tvr_erasure corner = {1, kHeight - 1, kWidth - 2, 1, 2, false, colour};
  const tvr_augmentation whole = {{in,
                                   TVR_DEVICE_CPU,
                                   0,
                                   TVR_UINT8,
                                   TVR_NHWC,
                                   {2, kHeight, kWidth, 3},
                                   {sizeof in[0], 3 * kWidth, 3, 1}},
                                  {out,
                                   TVR_DEVICE_CPU,
                                   0,
                                   TVR_UINT8,
                                   TVR_NCHW,
                                   {2, 3, kHeight, kWidth},
                                   {sizeof out[0], sizeof out[0][0], kWidth, 1}},
                                  operations,
                                  counts,
                                  NULL,
                                  &corner,
                                  1};
  EXPECT(tvr_augment(handle, NULL, NULL, &whole) == TVR_SUCCESS);
  int wrong = 0;
  for (int c = 0; c < 3; ++c) {
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        const bool is_last = x >= kWidth - 2;
        wrong += out[0][c][y][x] != 255 - (is_last ? c + 1 : in[0][y][x + 2][c]);
        wrong += out[1][c][y][x] != (is_last && y == kHeight - 1 ? colour[c] : in[1][y][x][c]);
      }
    }
  }
  EXPECT(wrong == 0);

  /* Every processor gives the bytes that Pillow gave for this program on x86-64. */
  const tvr_operation program[] = {{.kind = TVR_HUE, .amount = 40},
                                   warp(TVR_CUBIC, 0.8, 0.6, -1.3, -0.6, 0.8, 9.1),
                                   {.kind = TVR_CONTRAST, .amount = 0.7f},
                                   {.kind = TVR_SHARPNESS, .amount = 1.9f},
                                   {.kind = TVR_AUTOCONTRAST},
                                   warp(TVR_LINEAR, 1, 0.2, -2, 0, 1, 0.3),
                                   {.kind = TVR_SATURATION, .amount = 1.1f},
                                   {.kind = TVR_EQUALIZE},
                                   warp(TVR_NEAREST, 1, 0.3, 0, 0, 1, 0)};
  tvr_augmentation call = whole;
  call.operations = program;
  call.counts = (int32_t[]){9, 0};
  EXPECT(tvr_augment(handle, NULL, NULL, &call) == TVR_SUCCESS);
  uint32_t hash = 0;
  for (size_t i = 0; i < sizeof out[0]; ++i) hash = hash * 31 + ((uint8_t*)out)[i];
  EXPECT(hash == 474048129u);

  tvr_erasure box;
  const tvr_operation first = operations[0];
#define AUGMENTING(change, message)                  \
  call = whole, box = corner, operations[0] = first; \
  call.erasures = &box;                              \
  change;                                            \
  REFUSED(tvr_augment(handle, NULL, NULL, &call), message)
  AUGMENTING(call.in.dtype = TVR_INT8, "in: dtype must be uint8");
  AUGMENTING(call.out.dtype = TVR_INT8, "without a lookup");
  AUGMENTING(call.out.shape[3] = 5, "out: must hold 2 images of 19x37");
  AUGMENTING(call.in.shape[3] = 2, "in: must have 1 or 3 channels");
  AUGMENTING(call.out.device_type = TVR_DEVICE_CUDA, "the device differs");
  AUGMENTING(call.in.device_type = call.out.device_type = TVR_DEVICE_CUDA, "allocator is null");
  AUGMENTING(call.counts = NULL, "counts is null");
  AUGMENTING((call.counts = (int32_t[]){1, -1}), "counts must not be negative");
  AUGMENTING(call.operations = NULL, "operations is null");
  AUGMENTING(operations[0].kind = 9, "operation 0: unknown kind");
  AUGMENTING((operations[0] = (tvr_operation){.kind = TVR_CONTRAST, .amount = NAN}), "finite");
  AUGMENTING((operations[0] = (tvr_operation){.kind = TVR_HUE, .amount = 0.5}), "whole number");
  AUGMENTING(operations[0].with.affine.interpolation = TVR_LANCZOS, "interpolation must be");
  AUGMENTING(operations[0].with.affine.matrix[3] = 1000, "must stay below 32767");
  AUGMENTING(operations[0].with.affine.matrix[0] = NAN, "must stay below 32767");
  AUGMENTING(box.image = 2, "erasure 0: image 2 is out of range");
  AUGMENTING(box.width = 3, "not inside the image");
  AUGMENTING(box.values = NULL, "values is null");
  REFUSED(tvr_augment(handle, NULL, NULL, NULL), "augmentation is null");

  tvr_destroy(handle);
  return failures != 0;
}
