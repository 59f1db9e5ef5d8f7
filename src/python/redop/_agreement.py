"""Every rank learns at once of ranks that disagree, or of one that refuses its arguments.

Each blocking call opens with a comparison of tags, as core/agreement.h describes. Only if they
differ do the ranks exchange words.
"""

import operator
from types import TracebackType
from typing import NoReturn

from mpi4py import MPI

from ._errors import Error, MismatchError
from ._loader import core

_REFUSAL = 0
_MOST_SHOWN = 4


def check_comm(comm: object) -> None:
    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm is {comm!r}, not one of mpi4py's communicators")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        error = Error("MPI is not running")
        error.code = 2
        raise error
    if comm == MPI.COMM_NULL:
        raise ValueError("comm is MPI.COMM_NULL, or was freed")
    if comm.Is_inter():
        raise TypeError("comm is an intercommunicator: pass an op's .mpi to its own methods")


def checked_root(root: int, comm: MPI.Comm) -> int:
    if not 0 <= operator.index(root) < comm.size:
        raise ValueError(f"root is {root}, but the ranks are 0 to {comm.size - 1}")
    return operator.index(root)


def explain(account: str, comm: MPI.Comm) -> NoReturn:
    """Collective, after tags that differed."""
    first_ranks: dict[str, int] = {}
    for rank, text in enumerate(comm.allgather(account)):
        first_ranks.setdefault(text, rank)
    texts = sorted(first_ranks, key=lambda text: not text.startswith("refused"))[:_MOST_SHOWN]
    accounts = "; ".join(f"rank {first_ranks[text]} {text}" for text in texts)
    raise MismatchError(f"the ranks disagree: {accounts}")


def agree(tag: int, name: str, details: object, comm: MPI.Comm) -> None:
    if not core.agree(tag, comm):
        explain(f"called {name} with {details}", comm)


class Checking:
    """A block that checks this rank's arguments. If it raises, the other ranks are told."""

    def __init__(self, comm: MPI.Comm) -> None:
        check_comm(comm)
        self._comm = comm

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and not core.agree(_REFUSAL, self._comm):
            self._comm.allgather(f"refused its arguments ({type(error).__name__}: {error})")
