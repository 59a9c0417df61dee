/* The JPEG entry points' verdicts and statuses, from plain C. Prints each broken expectation. */
#include "expect.h"

#define EIGHT_ONES "\1\1\1\1\1\1\1\1"
#define ONE_CODE "\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0" /* the bit 0, for the symbol 0 */

/* A grey image of 3 rows and 5 columns: one block of two bits. */
static const char kFile[] =
    "\xff\xd8\xff\xdb\0\x43\0" EIGHT_ONES EIGHT_ONES EIGHT_ONES EIGHT_ONES EIGHT_ONES EIGHT_ONES
        EIGHT_ONES EIGHT_ONES "\xff\xc0\0\x0b\x08\0\3\0\5\1\1\x11\0\xff\xc4\0\x26\0" ONE_CODE
    "\x10" ONE_CODE "\xff\xda\0\x08\1\1\0\0\x3f\0\x3f\xff\xd9";

static char packets[8192] __attribute__((aligned(16)));

int main(void) {
  tvr_handle handle = NULL;
  EXPECT(tvr_create(&handle, NULL) == TVR_SUCCESS);
  const tvr_file files[] = {{NULL, 0}, {kFile, sizeof kFile - 2}, {kFile, sizeof kFile - 1}};
  tvr_jpeg jpegs[3];

  EXPECT(tvr_jpeg_inspect(files, 3, jpegs) == TVR_SUCCESS);
  EXPECT(jpegs[0].verdict == TVR_JPEG_OTHER_FORMAT && jpegs[0].packet_size == 0);
  EXPECT(jpegs[1].verdict == TVR_JPEG_OK); /* its header is whole */
  EXPECT(jpegs[2].height == 3 && jpegs[2].width == 5 && jpegs[2].channels == 1);
  const int64_t second = jpegs[1].packet_size, size = second + jpegs[2].packet_size;
  EXPECT(tvr_jpeg_check(files, 3, jpegs) == TVR_SUCCESS);
  EXPECT(jpegs[1].verdict == TVR_JPEG_TRUNCATED && jpegs[2].verdict == TVR_JPEG_OK);
  EXPECT(strcmp(tvr_jpeg_verdict_text(jpegs[1].verdict), "truncated") == 0);
  EXPECT(tvr_jpeg_verdict_text(-1) != NULL);

  const tvr_file null_file = {NULL, 1};
  REFUSED(tvr_jpeg_inspect(&null_file, 1, jpegs), "file 0: data is null");
  REFUSED(tvr_jpeg_inspect(files, -1, jpegs), "count must not be negative");
  REFUSED(tvr_jpeg_inspect(files, 3, NULL), "jpegs is null");
  REFUSED(tvr_jpeg_pack(NULL, files, 3, packets, size, jpegs), "handle is null");
  REFUSED(tvr_jpeg_pack(handle, files, 3, packets + 8, size, jpegs), "not aligned");
  REFUSED(tvr_jpeg_pack(handle, files, 3, packets, size - 1, jpegs), "are needed");
  EXPECT(tvr_jpeg_pack(handle, NULL, 0, NULL, 0, NULL) == TVR_SUCCESS);
  EXPECT(tvr_jpeg_pack(handle, files, 3, packets, size, jpegs) == TVR_SUCCESS);
  EXPECT(jpegs[1].verdict == TVR_JPEG_TRUNCATED && jpegs[2].packet_start == second);

  /* Each of these is refused before any address is used, so host memory can stand for a GPU's. */
  uint8_t pixels[3][5][3];
  tvr_jpeg_verdict verdict;
  const tvr_workspace small = {packets, 16};
  const tvr_jpeg_item whole = {
      jpegs[2], {pixels, TVR_DEVICE_CUDA, 0, TVR_UINT8, TVR_HWC, {3, 5, 3}, {15, 3, 1}}, 0, 0};
  tvr_jpeg_item item;
#define DECODING(change, message) \
  item = whole;                   \
  change;                         \
  REFUSED(tvr_jpeg_decode(handle, NULL, &small, packets, size, &item, 1, &verdict), message)
  DECODING(item.jpeg = jpegs[1], "image 0: jpeg is not one that tvr_jpeg_pack has accepted");
  DECODING(item.jpeg.stream_size += 64, "is not one that");
  DECODING(item.jpeg.sampling = 15, "is not one that");
  DECODING(item.jpeg.packet_start += 1024, "lies beyond");
  DECODING(item.left = 1, "does not lie inside the image of 3x5");
  DECODING(item.top = -1, "does not lie inside");
  DECODING(item.out.strides[0] = 16, "must be one dense uint8 image");
  DECODING(item.out.device_type = TVR_DEVICE_CPU, "must be on a CUDA device");
  REFUSED(tvr_jpeg_decode(handle, NULL, NULL, packets, size, &whole, 1, &verdict), "workspace");
  REFUSED(tvr_jpeg_decode(handle, NULL, &small, packets, size, &whole, 1, NULL), "verdicts");
  DECODING((void)0, "workspace has 16 bytes");
  EXPECT(tvr_jpeg_decode(handle, NULL, NULL, NULL, 0, NULL, 0, NULL) == TVR_SUCCESS);

  tvr_destroy(handle);
  return failures != 0;
}
