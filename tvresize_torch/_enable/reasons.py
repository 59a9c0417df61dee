"""Why a call goes to the original."""

NOT_OFFERED = "not offered"  # also an invalid call, so that the error is the original's
MIGHT_DIFFER = "might differ"
SMALL = "too small"
SLOWER = "no faster"
UNTUNED = "untuned device"
WATCHED = "subclass or tracer"
