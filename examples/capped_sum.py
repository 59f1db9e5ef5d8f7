"""A sum that stops at a cap. Run it with mpirun -n 3 python capped_sum.py."""

import numpy as np
from mpi4py import MPI

import redop


@redop.op(np.float32, commutes=True)
def capped(a: float, b: float, cap: float) -> float:
    return min(a + b, cap)


mine = np.array([1, 6], np.float32)
total = redop.allreduce(mine, capped(cap=10.0))
if MPI.COMM_WORLD.rank == 0:
    print(total.tolist())
