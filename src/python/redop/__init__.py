"""MPI reductions on NumPy arrays, with any ufunc or Python function as the op.

    total = redop.allreduce(x, np.logaddexp, comm)

Importing redop imports mpi4py.MPI, which starts MPI.
"""

from ._collectives import (
    allreduce,
    exscan,
    reduce,
    reduce_local,
    reduce_scatter,
    reduce_scatter_block,
    scan,
)
from ._errors import Error, MismatchError, OpError
from ._function import Function, op
from ._loader import core as _core
from ._memory import empty, zeros
from ._merges import allreducev, intersection, merge, reducev, sparse_sum, union
from ._op import Merge, Op
from ._ready import (
    accumulator_sum,
    argmax,
    argmin,
    bfloat16_sum,
    float16_sum,
    maximum,
    minimum,
    moments,
    top_k,
)
from ._record import record
from ._requests import (
    PersistentRequest,
    Request,
    allreduce_init,
    iallreduce,
    ireduce,
    reduce_init,
    waitall,
)
from ._statistics import (
    accumulate,
    exact_dot,
    exact_sum,
    indexed,
    moments_of,
    quantiles,
    rounded,
    select_top_k,
)
from ._structs import ACCUMULATOR, DOT_ACCUMULATOR, INDEXED32, INDEXED64, MOMENTS, NO_INDEX

__version__: str = _core.version

__all__ = [
    "ACCUMULATOR",
    "DOT_ACCUMULATOR",
    "INDEXED32",
    "INDEXED64",
    "MOMENTS",
    "NO_INDEX",
    "Error",
    "Function",
    "Merge",
    "MismatchError",
    "Op",
    "OpError",
    "PersistentRequest",
    "Request",
    "accumulate",
    "accumulator_sum",
    "allreduce",
    "allreduce_init",
    "allreducev",
    "argmax",
    "argmin",
    "bfloat16_sum",
    "empty",
    "exact_dot",
    "exact_sum",
    "exscan",
    "float16_sum",
    "iallreduce",
    "indexed",
    "intersection",
    "ireduce",
    "maximum",
    "merge",
    "minimum",
    "moments",
    "moments_of",
    "op",
    "quantiles",
    "record",
    "reduce",
    "reduce_init",
    "reduce_local",
    "reduce_scatter",
    "reduce_scatter_block",
    "reducev",
    "rounded",
    "scan",
    "select_top_k",
    "sparse_sum",
    "top_k",
    "union",
    "waitall",
    "zeros",
]
