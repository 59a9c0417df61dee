// Takes the stuffing and the markers out of a scan.
#pragma once

#include "jpeg/header.h"

namespace tvr::jpeg {

// `stream` has room for all of `scan`, or is null to only check it. Sets `ends` to the bit at which
// each segment ends, and returns the stream's bytes. Refuses a scan unless it has just those
// segments, with their markers in turn, and then the end of the image.
int64_t copy_stream(Bytes scan, uint8_t* stream, std::span<uint32_t> ends,
                    const tvr_threads& threads);

}  // namespace tvr::jpeg
