"""What became of a fused object's steps, and the words for why one ran as before."""

from collections import Counter
from dataclasses import dataclass, field

UNKNOWN = "not a step that we know"
CUSTOMISED = "it has hooks, or methods that are not its library's"
DIFFERS = "this release of its library does it in another way"
WATCHED = "a tracer, vmap, a mode or a global hook is watching"
NO_FASTER = "the library is as fast"
STRIDES = "only the library gives the strides that the next step gets"


@dataclass(eq=False)
class Calls:
    """`taken` counts fused steps by name, and `passed` the others by name and reason."""

    taken: Counter[str] = field(default_factory=Counter)
    passed: Counter[tuple[str, str]] = field(default_factory=Counter)


class NotFusable(Exception):
    """One pass cannot give exactly what the library would. The message is the reason in `passed`.

    Only code that has no side effects raises it, and it never reaches the library or the caller.
    """
