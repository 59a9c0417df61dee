"""Tells DTensor that the ops work on each image plane alone."""

import torch

from .. import _ops


def _register() -> None:
    from torch.distributed.tensor import DTensor, Replicate, Shard
    from torch.distributed.tensor._dtensor_spec import DTensorSpec
    from torch.distributed.tensor._op_schema import OpSchema, OpSpec, OpStrategy, RuntimeSchemaInfo
    from torch.distributed.tensor._ops.utils import generate_redistribute_costs

    def strategy(call: OpSchema) -> OpStrategy:
        """The result is placed like the input. Split planes and partial sums are gathered first."""
        source = call.args_strategy[0]
        given = source.strategies[0].output_spec
        placements = tuple(
            place if isinstance(place, Shard) and place.dim < given.ndim - 2 else Replicate()
            for place in given.placements
        )
        needed = DTensorSpec(given.mesh, placements, given.tensor_meta)
        costs = [generate_redistribute_costs(source, needed)]
        return OpStrategy([OpSpec(DTensorSpec(given.mesh, placements), [needed], costs)])

    # DTensor caches result shapes. The public `register_sharding` leaves `size` out of the cache's
    # key, so a second size would get the shape of the first.
    cache_key = RuntimeSchemaInfo(static_argnum=1)
    for op in _ops.LINEAR:
        DTensor._op_dispatcher.sharding_propagator.register_op_strategy(op, strategy, cache_key)


if torch.distributed.is_available():
    _register()
