/* Counts and prints broken expectations. */
#include <stdio.h>
#include <string.h>
#include <tvresize.h>

static int failures;

#define EXPECT(condition)                                             \
  if (!(condition)) {                                                 \
    printf("line %d (last error: %s)\n", __LINE__, tvr_last_error()); \
    ++failures;                                                       \
  }
#define REFUSED(call, message) \
  EXPECT((call) == TVR_ERROR_INVALID_ARGUMENT && strstr(tvr_last_error(), message))
