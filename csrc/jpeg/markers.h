// The bytes that follow kMarker in a JPEG file.
#pragma once

#include <cstdint>

namespace tvr::jpeg {

inline constexpr uint8_t kMarker = 0xff;  // may be repeated, as filling

enum : uint8_t {
  kStuffing = 0x00,  // in a scan: the 0xff before it was data
  kBaselineFrame = 0xc0,
  kExtendedFrame = 0xc1,
  kProgressiveFrame = 0xc2,
  kHuffmanCodes = 0xc4,
  kLastFrame = 0xcf,
  kFirstRestart = 0xd0,  // eight of them, in turn
  kStartOfImage = 0xd8,
  kEndOfImage = 0xd9,
  kStartOfScan = 0xda,
  kQuantisers = 0xdb,
  kRestartInterval = 0xdd,
  kFirstApplication = 0xe0,
  kJfif = 0xe0,
  kExif = 0xe1,     // or XMP
  kProfile = 0xe2,  // or the index of a file with several pictures
  kPhotoshop = 0xed,
  kAdobe = 0xee,
  kLastApplication = 0xef,
  kComment = 0xfe,
};

}  // namespace tvr::jpeg
