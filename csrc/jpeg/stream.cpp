#include "jpeg/stream.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/probe.h"
#include "cpu/threads.h"
#include "jpeg/markers.h"

namespace tvr::jpeg {
namespace {

constexpr size_t kRestartMarkers = 8, kLeastPartBytes = 96 << 10;

// How far into the stream a part of the scan leads.
struct Progress {
  size_t bytes = 0, segments = 0;
  bool has_ended = false;  // at a marker that is no restart

  bool operator==(const Progress&) const = default;
};

// Passes over whole blocks that hold no marker, and counts their data. Stopping at each stuffed
// byte would cost a wrongly guessed branch.
const uint8_t* skip_data(const uint8_t* next, const uint8_t* end, size_t& bytes) {
  constexpr int kBlock = 128;  // the compiler makes vectors of it
  while (end - next > kBlock) {
    uint8_t stuffed = 0, after_markers = 0;
    for (int i = 0; i < kBlock; ++i) {
      const uint8_t mask = next[i] == kMarker ? 0xff : 0;
      stuffed -= mask;
      after_markers |= mask & next[i + 1];
    }
    if (after_markers != kStuffing) break;
    const int size = kBlock + (next[kBlock - 1] == kMarker);  // never between a pair
    bytes += size - stuffed;
    next += size;
  }
  return next;
}

// Copies the part's data to its place in `stream`, unless that is null, and calls
// on_marker(at, marker) with the progress before each marker.
template <class OnMarker>
Progress read_part(Bytes part, Progress at, uint8_t* stream, OnMarker on_marker) {
  const uint8_t *next = part.data(), *const end = next + part.size();
  while (next != end && !at.has_ended) {
    if (stream == nullptr) next = skip_data(next, end, at.bytes);
    const uint8_t* const first = next;
    const auto* found = static_cast<const uint8_t*>(std::memchr(first, kMarker, end - first));
    if (found == nullptr) found = end;
    next = std::find_if(found, end, [](uint8_t byte) { return byte != kMarker; });
    const bool is_stuffed = next == found + 1 && next != end && *next == kStuffing;
    const Bytes data(first, found + is_stuffed);
    if (stream != nullptr) std::memcpy(stream + at.bytes, data.data(), data.size());
    at.bytes += data.size();
    if (next == end) break;
    const uint8_t marker = *next++;
    if (is_stuffed) continue;
    on_marker(at, marker);
    ++at.segments;
    at.has_ended = marker < kFirstRestart || marker >= kFirstRestart + kRestartMarkers;
  }
  return at;
}

// Into at most `count` parts, and never between a marker's bytes.
std::vector<Bytes> split(Bytes scan, size_t count) {
  std::vector<Bytes> parts;
  for (const size_t even = scan.size() / count + 1; !scan.empty();) {
    size_t size = std::min(even, scan.size());
    while (size < scan.size() && scan[size - 1] == kMarker) ++size;
    parts.push_back(scan.first(size));
    scan = scan.subspan(size);
  }
  return parts;
}

template <class Body>
void for_each_part(size_t count, const tvr_threads& threads, Body body) {
  cpu::share(threads, count, count * cpu::kLeastShare, [&](cpu::Queue& queue) {
    while (const auto i = queue.take()) body(*i);
  });
}

// Where each part starts in the stream, as far as the one in which the scan ends.
std::vector<Progress> starts_of(std::span<const Bytes> parts, const tvr_threads& threads) {
  std::vector<Progress> starts(parts.size());
  const auto ignore = [](auto&&...) {};
  for_each_part(parts.size() - 1, threads,
                [&](size_t i) { starts[i + 1] = read_part(parts[i], {}, nullptr, ignore); });
  starts.erase(std::ranges::find_if(starts, &Progress::has_ended), starts.end());
  for (size_t i = 1; i < starts.size(); ++i) {
    starts[i].bytes += starts[i - 1].bytes;
    starts[i].segments += starts[i - 1].segments;
  }
  return starts;
}

}  // namespace

int64_t copy_stream(Bytes scan, uint8_t* stream, std::span<uint32_t> ends,
                    const tvr_threads& threads) {
  const auto note = [&](Progress at, uint8_t marker) {
    const size_t restart = kFirstRestart + at.segments % kRestartMarkers;
    refuse_unless(at.segments < ends.size() &&
                      marker == (at.segments + 1 < ends.size() ? restart : size_t{kEndOfImage}),
                  TVR_JPEG_DAMAGED);
    ends[at.segments] = static_cast<uint32_t>(8 * at.bytes);
  };

  const size_t least = probe::forced("jpeg.parts") ? 1 : kLeastPartBytes;
  const size_t most = cpu::available_threads(threads);
  const std::vector<Bytes> parts = split(scan, std::min(scan.size() / least + 1, most));
  const std::vector<Progress> starts = starts_of(parts, threads);
  Progress last;
  for_each_part(starts.size(), threads, [&](size_t i) {
    const Progress reached = read_part(parts[i], starts[i], stream, note);
    if (i + 1 == starts.size()) {
      last = reached;
    } else {
      refuse_unless(reached == starts[i + 1], TVR_JPEG_DAMAGED);  // or the file is being written
    }
  });
  refuse_unless(last.has_ended, TVR_JPEG_TRUNCATED);
  const bool none_is_empty =
      ends[0] > 0 && std::ranges::adjacent_find(ends, std::greater_equal()) == ends.end();
  refuse_unless(none_is_empty, TVR_JPEG_DAMAGED);
  return static_cast<int64_t>(last.bytes);
}

}  // namespace tvr::jpeg
