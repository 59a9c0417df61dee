"""The words for why one of a fused object's steps ran as before."""

UNKNOWN = "not a step that we know"
CUSTOMISED = "it has hooks, or methods that are not its library's"
DIFFERS = "this release of its library does it in another way"
WATCHED = "a tracer, vmap, a mode or a global hook is watching"
FLOATS = "it resizes floats, where the last bits that torch gives depend on the CPU"
NO_FASTER = "the library is as fast"
STRIDES = "only the library gives the strides that the next step gets"


class NotFusable(Exception):
    """One pass cannot give exactly what the library would. The message is the reason in `passed`.

    Only code that has no side effects raises it, and it never reaches the library or the caller.
    """
