"""Run independent tasks here, in several processes, or on a Dask cluster."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydevmap.errors import PydevmapError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_BINDINGS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


@dataclass(frozen=True)
class Runner:
    """Where tasks run: in `jobs` processes (-1: one a core), or on the cluster at `scheduler`.

    A task is `function(*shared, item)`. The function must be importable. It must not count on
    this machine's files, so pass and return their content. A cluster gets `shared` once.
    """

    jobs: int = 1
    scheduler: str | None = None

    def map(
        self,
        function: Callable[..., Result],
        items: Sequence[Any],
        shared: Sequence[Any] = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Result]:
        """Return the results in the order of `items`."""
        results: dict[int, Result] = {}
        if progress:
            progress(0, len(items))
        for index, result in self.as_completed(function, items, shared):
            results[index] = result
            if progress:
                progress(len(results), len(items))
        return [results[index] for index in range(len(items))]

    def as_completed(
        self, function: Callable[..., Result], items: Sequence[Any], shared: Sequence[Any] = ()
    ) -> Iterator[tuple[int, Result]]:
        """Yield each item's index and result when it is ready."""
        if not items:
            return
        if self.scheduler:
            yield from _on_cluster(self.scheduler, function, items, shared)
        elif self.jobs == 1 or len(items) == 1:
            for index, item in enumerate(items):
                yield index, function(*shared, item)
        else:
            with _unbound():
                yield from _in_processes(self.jobs, function, items, shared)


def _openmp_places() -> set[int]:
    """Return the cores that this process had before an OpenMP runtime bound it."""
    from threadpoolctl import threadpool_info

    cores: set[int] = set()
    for library in threadpool_info():
        if library["user_api"] == "openmp":
            runtime = ctypes.CDLL(library["filepath"])
            for place in range(runtime.omp_get_num_places()):
                numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
                runtime.omp_get_place_proc_ids(place, numbers)
                cores.update(numbers)
    return cores


@contextmanager
def _unbound() -> Iterator[None]:
    """Start workers without the binding that users set for their own OpenMP programs.

    Under it, importing scikit-learn or torch confines a process, and its children, to one core.
    """
    bindings = {name: os.environ.pop(name) for name in _BINDINGS if name in os.environ}
    try:
        if bindings:
            os.sched_setaffinity(0, os.sched_getaffinity(0) | _openmp_places())
        yield
    finally:
        os.environ.update(bindings)


def _run_numbered(
    folder: Path, function: Callable[..., Result], shared: Sequence[Any], index: int, item: Any
) -> tuple[int, Result]:
    os.chdir(folder)  # joblib reuses processes, which may date from before the caller moved.
    return index, function(*shared, item)


def _in_processes(
    jobs: int, function: Callable[..., Result], items: Sequence[Any], shared: Sequence[Any]
) -> Iterator[tuple[int, Result]]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed, effective_n_jobs

    parallel = Parallel(min(effective_n_jobs(jobs), len(items)), return_as="generator_unordered")
    try:
        yield from parallel(
            delayed(_run_numbered)(Path.cwd(), function, shared, index, item)
            for index, item in enumerate(items)
        )
    except BrokenExecutor as error:
        raise PydevmapError(
            "a worker process died, perhaps for lack of memory: try fewer --jobs"
        ) from error


@dataclass(frozen=True)
class _Parcel:
    """Hides a value from Dask, which would search lists, tuples and strings for tasks."""

    content: Any

    def open(self) -> Any:
        return self.content


def _run_parcel(function: Callable[..., Result], shared: Sequence[Any], item: _Parcel) -> Result:
    return function(*shared, item.open())


def _on_cluster(
    address: str, function: Callable[..., Result], items: Sequence[Any], shared: Sequence[Any]
) -> Iterator[tuple[int, Result]]:
    import warnings

    from distributed import Client, KilledWorker, as_completed

    connect: Any = Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PydevmapError(f"{address}: no Dask scheduler answers: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise PydevmapError(f"{address}: the scheduler has no workers") from error
        # Scattered data would be lost with its worker. A task's result is computed again.
        common = client.submit(_Parcel.open, _Parcel(shared), pure=False)
        indices = {
            client.submit(_run_parcel, function, common, _Parcel(item), pure=False): index
            for index, item in enumerate(items)
        }
        try:
            for future in as_completed(indices, loop=client.loop):  # type: ignore[no-untyped-call]
                yield indices[future], future.result()
        except KilledWorker as error:
            raise PydevmapError(f"{address}: a task killed each worker that ran it") from error
