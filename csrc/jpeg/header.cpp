// Whatever libjpeg would warn of, repair or guess is refused, so that none of that is imitated.
#include "jpeg/header.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "jpeg/frame.h"
#include "jpeg/markers.h"
#include "jpeg/metadata.h"

namespace tvr::jpeg {
namespace {

// Hands out bytes, and refuses the file when there are too few.
class Cursor {
 public:
  explicit Cursor(Bytes bytes, tvr_jpeg_verdict if_short = TVR_JPEG_IRREGULAR_HEADER)
      : rest_(bytes), if_short_(if_short) {}

  Bytes take(size_t count) {
    refuse_unless(count <= rest_.size(), if_short_);
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  int32_t byte() { return take(1)[0]; }
  int32_t word() {
    const Bytes two = take(2);
    return two[0] << 8 | two[1];
  }
  // The two halves of a byte, each of which must be below its bound.
  std::pair<int32_t, int32_t> nibbles(int32_t high_bound, int32_t low_bound) {
    const int32_t both = byte();
    refuse_unless(both >> 4 < high_bound && (both & 15) < low_bound);
    return {both >> 4, both & 15};
  }
  Bytes rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  Bytes rest_;
  tvr_jpeg_verdict if_short_;
};

bool same(const Code& a, const Code& b) {
  return std::ranges::equal(a.counts, b.counts) && std::ranges::equal(a.symbols, b.symbols);
}

class Parser {
 public:
  Header read(Bytes bytes) {
    refuse_unless(bytes.size() >= 3 && bytes[0] == kMarker && bytes[1] == kStartOfImage &&
                      bytes[2] == kMarker,
                  TVR_JPEG_OTHER_FORMAT);
    refuse_unless(std::ssize(bytes) <= kMostFileBytes, TVR_JPEG_TOO_LARGE);
    for (Cursor file(bytes.subspan(2), TVR_JPEG_TRUNCATED);;) {
      int32_t marker = file.byte();
      refuse_unless(marker == kMarker);
      while (marker == kMarker) marker = file.byte();
      const int32_t length = file.word();
      refuse_unless(length >= 2);
      const Cursor body(file.take(length - 2));
      if (marker == kStartOfScan) {
        read_scan(body);
        header_.scan = file.rest();
        return header_;
      }
      read_marker(marker, body);
    }
  }

 private:
  struct Channel {
    int32_t name, quantiser;
  };

  void read_marker(int32_t marker, Cursor body) {
    if (marker >= kFirstApplication && marker <= kLastApplication) {
      return read_application(marker, body.rest());
    }
    switch (marker) {
      case kComment: return;
      case kQuantisers: return read_quantisers(body);
      case kHuffmanCodes: return read_codes(body);
      case kBaselineFrame:
      case kExtendedFrame: return read_frame(body);
      case kProgressiveFrame: throw Refusal{TVR_JPEG_PROGRESSIVE};
      case kRestartInterval: header_.jpeg.restart_interval = body.word(); break;
      default:
        throw Refusal{marker > kBaselineFrame && marker <= kLastFrame ? TVR_JPEG_OTHER_CODING
                                                                      : TVR_JPEG_IRREGULAR_HEADER};
    }
    refuse_unless(body.done());
  }

  void read_application(int32_t marker, Bytes body) {
    has_jfif_ |= is_jfif(marker, body);
    if (is_adobe(marker, body)) adobe_transform_ = body[kAdobeTransformAt];
    if (marker == kExif) header_.jpeg.flags |= TVR_JPEG_MAY_BE_TURNED;
    if (!is_plain_metadata(marker, body)) header_.jpeg.flags |= TVR_JPEG_ODD_METADATA;
  }

  void read_quantisers(Cursor body) {
    while (!body.done()) {
      const auto [wide, slot] = body.nibbles(2, 4);
      quantisers_[slot] = body.take(64 << wide);
    }
  }

  void read_codes(Cursor body) {
    while (!body.done()) {
      const auto [is_ac, slot] = body.nibbles(2, 4);
      const Bytes counts = body.take(16);
      const int32_t symbols = std::accumulate(counts.begin(), counts.end(), 0);
      refuse_unless(symbols <= 256);
      codes_[is_ac][slot] = {counts, body.take(symbols)};
    }
  }

  void read_frame(Cursor body) {
    tvr_jpeg& jpeg = header_.jpeg;
    refuse_unless(jpeg.channels == 0);
    refuse_unless(body.byte() == 8, TVR_JPEG_OTHER_CODING);
    jpeg.height = body.word();
    jpeg.width = body.word();
    jpeg.channels = body.byte();
    refuse_unless(jpeg.height > 0 && jpeg.width > 0);
    refuse_unless(std::max(jpeg.height, jpeg.width) <= kMostSide &&
                      int64_t{jpeg.height} * jpeg.width <= kMostPixels,
                  TVR_JPEG_TOO_LARGE);
    refuse_unless(jpeg.channels == 1 || jpeg.channels == 3, TVR_JPEG_OTHER_CHANNELS);

    std::array<Sampling, 3> samplings{};
    for (int32_t c = 0; c < jpeg.channels; ++c) {
      channels_[c].name = body.byte();
      const auto [across, down] = body.nibbles(5, 5);
      channels_[c].quantiser = body.nibbles(1, 4).second;
      refuse_unless(across > 0 && down > 0);
      refuse_unless(std::ranges::count(std::span(channels_).first(c), channels_[c].name,
                                       &Channel::name) == 0);
      if (jpeg.channels == 1) break;  // a lone channel has one block to an MCU, whatever it says
      refuse_unless(across <= 2 && down <= 2, TVR_JPEG_OTHER_SAMPLING);
      samplings[c] = {down - 1, across - 1};
    }
    refuse_unless(body.done());
    jpeg.sampling = sampling_code(samplings[0], samplings[1]);
    refuse_unless(jpeg.sampling == sampling_code(samplings[0], samplings[2]) &&
                      Frame(jpeg).has_known_sampling(),
                  TVR_JPEG_OTHER_SAMPLING);
  }

  void read_scan(Cursor body) {
    const int32_t channels = header_.jpeg.channels;
    refuse_unless(channels > 0);
    refuse_unless(body.byte() == channels, TVR_JPEG_SEVERAL_SCANS);
    for (int32_t c = 0; c < channels; ++c) {
      refuse_unless(body.byte() == channels_[c].name);
      const auto [dc, ac] = body.nibbles(4, 4);
      header_.pair_of[c] = index_of_pair(codes_[0][dc], codes_[1][ac]);
      header_.quantisers[c] = quantisers_[channels_[c].quantiser];
      refuse_unless(!header_.quantisers[c].empty());
    }
    body.take(3);  // these only have a meaning in a progressive file
    refuse_unless(body.done());
    header_.is_rgb = channels == 3 && is_rgb();
  }

  int32_t index_of_pair(const Code& dc, const Code& ac) {
    refuse_unless(!dc.symbols.empty() && !ac.symbols.empty());
    int32_t& count = header_.jpeg.table_pairs;
    for (int32_t i = 0; i < count; ++i) {
      if (same(header_.pairs[i][0], dc) && same(header_.pairs[i][1], ac)) return i;
    }
    header_.pairs[count] = {dc, ac};
    return count++;
  }

  // The standard does not say what three channels mean. This is libjpeg's order of evidence.
  bool is_rgb() const {
    if (has_jfif_) return false;
    if (adobe_transform_) return *adobe_transform_ == 0;
    return channels_[0].name == 'R' && channels_[1].name == 'G' && channels_[2].name == 'B';
  }

  Header header_{};
  std::array<Channel, 3> channels_{};
  std::array<Bytes, 4> quantisers_{};
  std::array<std::array<Code, 4>, 2> codes_{};  // DC, then AC
  bool has_jfif_ = false;
  std::optional<uint8_t> adobe_transform_;
};

}  // namespace

Header read_header(Bytes file) { return Parser().read(file); }

}  // namespace tvr::jpeg
