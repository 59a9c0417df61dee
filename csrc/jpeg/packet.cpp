#include "jpeg/packet.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "jpeg/stream.h"

namespace tvr::jpeg {
namespace {

struct Codeword {
  uint32_t bits = 0;
  int32_t length = FlatPattern::kMostBits + 1;  // if there is none
};

// Returns the code for symbol 0.
Codeword write_code(const Code& code, bool is_ac, HuffmanTable& table) {
  refuse_unless(is_ac || std::ranges::max(code.symbols) <= 15);
  std::ranges::copy(code.symbols, table.symbols);
  const auto zero =
      static_cast<uint32_t>(std::ranges::find(code.symbols, 0) - code.symbols.begin());
  Codeword of_zero;
  uint32_t next = 0, symbols = 0;
  for (int32_t i = 0; i < 16; ++i, next *= 2) {
    const uint32_t count = code.counts[i];
    if (zero >= symbols && zero < symbols + count) of_zero = {next + zero - symbols, i + 1};
    table.offsets[i] = static_cast<uint8_t>(symbols - next);
    next += count;
    symbols += count;
    refuse_unless(next < 2u << i);  // no code may be all ones
    table.limits[i] = static_cast<uint16_t>(next << (15 - i));
  }
  return of_zero;
}

void write_quantiser(Bytes values, std::span<uint16_t, 64> to) {
  for (size_t i = 0; i < 64; ++i) {
    to[i] = values.size() == 64 ? values[i] : values[2 * i] << 8 | values[2 * i + 1];
    refuse_unless(to[i] != 0);
  }
}

FlatPattern flat_pattern(const Tables& tables, std::span<const Codeword> zeros) {
  FlatPattern flat{};
  int32_t length = 0;
  for (int32_t i = 0; i < 2 * tables.cycle; ++i) {
    const Codeword code = zeros[(tables.pair_order >> (i / 2 * 2) & 3) * 2 + i % 2];
    length += code.length;
    if (length > FlatPattern::kMostBits) return {};
    flat.bits |= uint64_t{code.bits} << (FlatPattern::kMostBits - length);
    flat.starts[i + 1] = flat.length = static_cast<uint8_t>(length);
  }
  for (; length < FlatPattern::kMostBits; length *= 2) flat.bits |= flat.bits >> length;
  return flat;
}

Tables tables_of(const Header& header, const Frame& frame) {
  Tables tables{};
  Codeword zeros[std::size(tables.codes)];
  for (int32_t i = 0; i < 2 * header.jpeg.table_pairs; ++i) {
    zeros[i] = write_code(header.pairs[i / 2][i % 2], i % 2, tables.codes[i]);
  }
  for (int32_t c = 0; c < frame.channels; ++c) {
    write_quantiser(header.quantisers[c], tables.quantisers[c]);
    for (int32_t block = frame.blocks_before(c); block < frame.blocks_before(c + 1); ++block) {
      tables.pair_order |= header.pair_of[c] << 2 * block;
    }
  }
  tables.cycle = header.jpeg.table_pairs == 1 ? 1 : frame.mcu_blocks;
  tables.flat = flat_pattern(tables, zeros);
  tables.is_rgb = header.is_rgb;
  return tables;
}

// A header cannot claim more blocks than the stream has room for, and so neither more memory.
tvr_jpeg with_stream(tvr_jpeg jpeg, int64_t stream_size, tvr_jpeg_verdict if_short) {
  const Frame frame(jpeg);
  refuse_unless(stream_size * 8 >= int64_t{frame.blocks()} * kLeastBlockBits, if_short);
  jpeg.stream_size = stream_size;
  jpeg.packet_size = PacketLayout(frame, stream_size).size;
  return jpeg;
}

tvr_jpeg bounds_of(const Header& header) {
  return with_stream(header.jpeg, std::ssize(header.scan), TVR_JPEG_TRUNCATED);
}

template <class Read>
tvr_jpeg judged(Read read) {
  try {
    return read();
  } catch (const Refusal& refusal) {
    tvr_jpeg jpeg{};
    jpeg.verdict = refusal.verdict;
    return jpeg;
  }
}

}  // namespace

tvr_jpeg inspect(Bytes file) {
  return judged([&] { return bounds_of(read_header(file)); });
}

tvr_jpeg check(Bytes file) {
  return judged([&] {
    const Header header = read_header(file);
    const tvr_jpeg bounds = bounds_of(header);
    const Frame frame(bounds);
    tables_of(header, frame);
    std::vector<uint32_t> ends(frame.segments());
    with_stream(bounds, copy_stream(header.scan, nullptr, ends, {}), TVR_JPEG_DAMAGED);
    return bounds;
  });
}

tvr_jpeg pack(Bytes file, std::span<uint8_t> packet, const tvr_threads& threads) {
  return judged([&] {
    const Header header = read_header(file);
    // It fails only for a file that has changed since it was inspected.
    refuse_unless(bounds_of(header).packet_size <= std::ssize(packet));
    const Frame frame(header.jpeg);
    const Tables tables = tables_of(header, frame);
    uint8_t* const stream = &packet[PacketLayout(frame, 0).stream];
    std::fill(packet.data(), stream, 0);
    std::memcpy(packet.data(), &tables, sizeof tables);
    const std::span ends(reinterpret_cast<uint32_t*>(&packet[PacketLayout::segment_ends]),
                         frame.segments());
    const int64_t size = copy_stream(header.scan, stream, ends, threads);
    const tvr_jpeg jpeg = with_stream(header.jpeg, size, TVR_JPEG_DAMAGED);
    std::fill(stream + size, packet.data() + jpeg.packet_size, 0);
    return jpeg;
  });
}

}  // namespace tvr::jpeg
