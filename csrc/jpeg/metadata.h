// What applications put in a JPEG file's header. `marker` says which kind `body` is.
#pragma once

#include "jpeg/header.h"

namespace tvr::jpeg {

inline constexpr size_t kAdobeTransformAt = 11;

// As libjpeg recognises them.
bool is_jfif(int32_t marker, Bytes body);
bool is_adobe(int32_t marker, Bytes body);

// Pillow interprets some metadata when it opens a file, and warns or refuses if that is malformed.
// Asking it takes ten times as long as decoding a small photo, so this vouches for the usual forms.
bool is_plain_metadata(int32_t marker, Bytes body);

}  // namespace tvr::jpeg
