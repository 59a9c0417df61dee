"""Tells DTensor that the ops work on each line, plane or volume alone."""

from typing import Any

from .. import _internals
from .._internals import DTensorSpec, OpSpec, OpStrategy
from . import library


def _strategy(call: Any) -> Any:
    """The result is placed like the input. Split axes and partial sums are gathered first."""
    from torch.distributed.tensor import Replicate, Shard

    source = call.args_strategy[0]
    given = source.strategies[0].output_spec
    leading = given.ndim - len(call.args_schema[1])
    if "opencv" in call.args_schema[2:]:  # its rounding can depend on the channel count
        leading -= 1
    placements = tuple(
        place if isinstance(place, Shard) and place.dim < leading else Replicate()
        for place in given.placements
    )
    needed = DTensorSpec(given.mesh, placements, given.tensor_meta)
    costs = [_internals.redistribute_costs(source, needed)]
    return OpStrategy([OpSpec(DTensorSpec(given.mesh, placements), [needed], costs)])


if _internals.HAS_DTENSOR:
    # DTensor caches result shapes. The public `register_sharding` leaves `size` out of the cache's
    # key, so a second size would get the shape of the first.
    _cache_key = _internals.RuntimeSchemaInfo(static_argnum=1)
    for _op in library.LINEAR:
        _internals.register_op_strategy(_op, _strategy, _cache_key)
