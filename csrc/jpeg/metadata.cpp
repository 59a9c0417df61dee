#include "jpeg/metadata.h"

#include <string_view>

#include "core/portability.h"
#include "jpeg/markers.h"

namespace tvr::jpeg {
namespace {

using namespace std::string_view_literals;

bool starts_with(Bytes bytes, std::string_view text) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .starts_with(text);
}

// Past the end it is larger than any marker's body, so that the next check of a size fails.
size_t number_at(Bytes bytes, size_t at, size_t size, bool big_endian = true) {
  if (at + size > bytes.size()) return 1 << 20;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i)
    number = number << 8 | bytes[at + (big_endian ? i : size - 1 - i)];
  return number;
}

// A TIFF directory whose values lie inside it, and whose resolution has the standard types.
bool is_plain_exif(Bytes tiff) {
  constexpr size_t kEntry = 12, kShort = 3, kRational = 5, kResolution = 0x11a, kUnit = 0x128;
  constexpr size_t kSizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8};  // by type
  const bool big_endian = starts_with(tiff, "MM\0*"sv);
  if (!big_endian && !starts_with(tiff, "II*\0"sv)) return false;
  const auto number = [&](size_t at, size_t size) { return number_at(tiff, at, size, big_endian); };
  const size_t first = number(4, 4) + 2, end = first + number(first - 2, 2) * kEntry;
  if (end + 4 > tiff.size()) return false;
  size_t total = 0;
  for (size_t at = first; at < end; at += kEntry) {
    const size_t tag = number(at, 2), type = number(at + 2, 2), count = number(at + 4, 4);
    if (type >= std::size(kSizes)) return false;
    if (tag == kResolution && (type != kRational || count != 1)) return false;
    if (tag == kUnit && (type != kShort || count != 1)) return false;
    const size_t size = count * kSizes[type];
    if (size > 4 && number(at + 8, 4) + size > tiff.size()) return false;
    total += size;
  }
  return total <= tiff.size();
}

// A list of resources, each with a signature, a number, a name, a size and data.
bool is_plain_photoshop(Bytes resources) {
  while (starts_with(resources, "8BIM")) {
    const size_t size_at = round_up(7 + number_at(resources, 6, 1), 2);
    const size_t end = round_up(size_at + 4 + number_at(resources, size_at, 4), 2);
    if (end > resources.size()) return false;
    resources = resources.subspan(end);
  }
  return true;
}

}  // namespace

bool is_jfif(int32_t marker, Bytes body) {
  return marker == kJfif && body.size() >= 14 && starts_with(body, "JFIF\0"sv);
}

bool is_adobe(int32_t marker, Bytes body) {
  return marker == kAdobe && body.size() > kAdobeTransformAt && starts_with(body, "Adobe");
}

bool is_plain_metadata(int32_t marker, Bytes body) {
  constexpr auto kExifName = "Exif\0\0"sv, kPhotoshopName = "Photoshop 3.0\0"sv;
  constexpr auto kProfileName = "ICC_PROFILE\0"sv;
  switch (marker) {
    case kJfif: return !starts_with(body, "JFIF") || is_jfif(marker, body);
    case kAdobe: return !starts_with(body, "Adobe") || is_adobe(marker, body);
    case kExif:
      return !starts_with(body, kExifName) || is_plain_exif(body.subspan(kExifName.size()));
    case kPhotoshop:
      return !starts_with(body, kPhotoshopName) ||
             is_plain_photoshop(body.subspan(kPhotoshopName.size()));
    case kProfile:
      return starts_with(body, kProfileName) ? body.size() >= kProfileName.size() + 2
                                             : !starts_with(body, "MPF\0"sv);
    default: return true;
  }
}

}  // namespace tvr::jpeg
