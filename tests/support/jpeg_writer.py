"""Writes baseline JPEG files that the standard allows and common encoders never give."""

import itertools

from .jpegs import END, segment

_DC_SYMBOLS = range(12)
_AC_SYMBOLS = [0x00, 0xF0, *(run << 4 | size for run in range(16) for size in range(1, 11))]


def _random_code(symbols, rng):
    """The body of a DHT, and each symbol's bits. Lengths are anywhere from 1 to 16."""
    lengths, room = [], 2**16 - 1  # all ones is no code
    for left in reversed(range(len(symbols))):
        shortest = next(n for n in range(1, 17) if room - 2 ** (16 - n) >= left)
        lengths.append(min(shortest + rng.choice([0, 1, 2, 3, 5, 9]), 16))
        room -= 2 ** (16 - lengths[-1])
    order, lengths = rng.sample(list(symbols), len(symbols)), sorted(lengths)
    starts = itertools.accumulate((2 ** (16 - n) for n in lengths), initial=0)
    bits = {s: f"{start:016b}"[:n] for s, n, start in zip(order, lengths, starts, strict=False)}
    return bytes([*(lengths.count(n) for n in range(1, 17)), *order]), bits


def _coded(code, run, value):
    size = abs(value).bit_length()
    field = f"{value if value > 0 else value + 2**size - 1:0{size}b}" if size else ""
    return code[run << 4 | size] + field


def _block(difference, dc, ac, rng, flat):
    bits, last = _coded(dc, 0, difference), 0
    for index in sorted(rng.sample(range(1, 64), 0 if flat else rng.choice([0, 1, 3, 20, 63]))):
        zeros, last = index - last - 1, index
        bits += ac[0xF0] * (zeros // 16) + _coded(ac, zeros % 16, rng.choice([-9, -1, 1, 2, 17]))
    return bits + ac[0] * (last < 63)


def _stuffed(bits):
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\x00")


def write(height, width, samplings, rng, names=b"\1\2\3", extra=b""):
    """Random values, codes and quantisers. `samplings` has (across, down) for each channel."""
    channels, interval, flat = len(samplings), rng.choice([0, 0, 1, 5]), rng.random() < 0.3
    codes = [[_random_code(each, rng) for _ in range(4)] for each in (_DC_SYMBOLS, _AC_SYMBOLS)]
    choices = [[rng.randrange(4) for _ in range(3)] for _ in samplings]  # DC, AC and quantiser
    frame = b"\x08" + height.to_bytes(2, "big") + width.to_bytes(2, "big") + bytes([channels])
    scan = bytes([channels])
    for name, (across, down), (dc, ac, quantiser) in zip(names, samplings, choices, strict=False):
        frame += bytes([name, across << 4 | down, quantiser])
        scan += bytes([name, dc << 4 | ac])

    segments = [segment(0xC1, frame), segment(0xDD, interval.to_bytes(2, "big"))]
    for slot in range(4):
        wide = rng.randrange(2)
        values = b"".join(rng.randint(1, 6).to_bytes(1 + wide, "big") for _ in range(64))
        segments.append(segment(0xDB, bytes([wide << 4 | slot]) + values))
        both = [bytes([kind << 4 | slot]) + codes[kind][slot][0] for kind in range(2)]
        segments.append(segment(0xC4, b"".join(both)))
    segments = [*rng.sample(segments, len(segments)), segment(0xDA, scan + b"\0\x3f\0")]
    file = b"\xff\xd8" + extra + b"".join(b"\xff" * rng.randrange(2) + each for each in segments)

    samplings = [(1, 1)] if channels == 1 else samplings
    mcu_width, mcu_height = (8 * max(each) for each in zip(*samplings, strict=True))
    mcus = -(-width // mcu_width) * -(-height // mcu_height)
    for number, first in enumerate(range(0, mcus, interval or mcus)):
        bits, previous = "", [0] * channels
        for _ in range(min(interval or mcus, mcus - first)):
            for c, ((across, down), (dc, ac, _)) in enumerate(zip(samplings, choices, strict=True)):
                for _ in range(across * down):
                    value = 40 if flat else rng.randint(-150, 150)
                    bits += _block(value - previous[c], codes[0][dc][1], codes[1][ac][1], rng, flat)
                    previous[c] = value
        restart = b"\xff" * rng.randint(1, 2) + bytes([0xD0 + (number - 1) % 8])
        file += restart * (number > 0) + _stuffed(bits)
    return file + END
