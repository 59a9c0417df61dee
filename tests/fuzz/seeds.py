"""Writes the files that the fuzzer starts from into a folder."""

import random
import sys
from pathlib import Path

from support import jpeg_writer, jpegs

rng = random.Random(0)
seeds = jpegs.variety(60, most_side=40)
seeds += [jpeg_writer.write(20, 30, [(2, 2), each, each], rng) for each in [(1, 1), (1, 2), (2, 1)]]
seeds += [jpegs.with_segment(jpegs.photo(8, 8), *each) for each in jpegs.metadata()]
# These have long flat runs, and several groups of pieces.
seeds += [jpegs.saved(jpegs.picture(250, 250, kind="page"), optimize=each) for each in (0, 1)]
seeds += [jpegs.saved(jpegs.picture(200, 200, kind="noise"), quality=60)]

(folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds):
    (folder / f"seed-{number}").write_bytes(seed)
