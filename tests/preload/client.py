"""An mpi4py program that knows nothing of redop."""

import numpy as np
from mpi4py import MPI


def keep_first(first, second, datatype):
    np.frombuffer(second, np.int32)[:] = np.frombuffer(first, np.int32)


world = MPI.COMM_WORLD
ramp = np.arange(1000.0)
total = np.empty_like(ramp)
world.Allreduce(ramp, total)
assert (total == world.size * ramp).all()

world.Reduce(MPI.IN_PLACE if world.rank == 0 else total, total, MPI.MAX)
assert (total == world.size * ramp).all()

op = MPI.Op.Create(keep_first, commute=False)
part = np.empty(3, np.int32)
world.Reduce_scatter_block(np.full(3 * world.size, 7 + world.rank, np.int32), part, op)
assert (part == 7).all()
op.Free()
print("all right")
