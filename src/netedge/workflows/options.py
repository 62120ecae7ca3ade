"""How a study is run: where its work goes, and where its results go."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from netedge.backtest.runner import Resources
from netedge.core.progress import Progress
from netedge.runtime.cache import MemoryCache
from netedge.runtime.memory import keep_freed_blocks
from netedge.runtime.tasks import Executor, LocalExecutor
from netedge.store.cache import DiskCache
from netedge.store.runs_folder import RunsFolder, require_free, require_writable
from netedge.store.trial_log import TrialLog


@dataclass(frozen=True)
class Options:
    """None of this changes its numbers."""

    out: Path | None = None
    runs_folder: RunsFolder = field(default_factory=RunsFolder.at)
    use_cache: bool = True
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)

    def trial_log(self) -> TrialLog:
        return TrialLog(self.runs_folder, self.progress.warn)


@contextmanager
def resources_for(options: Options) -> Iterator[Resources]:
    if options.out:  # now, rather than after the work
        require_free(options.out)
    require_writable(options.out.resolve().parent if options.out else options.runs_folder.root)
    keep_freed_blocks()
    cache = MemoryCache(DiskCache() if options.use_cache else None)
    with _executor(options.scheduler) as executor:
        yield Resources(executor, cache, options.progress)


def _executor(scheduler: str | None) -> AbstractContextManager[Executor]:
    if not scheduler:
        return nullcontext(LocalExecutor())
    from netedge.runtime.cluster import cluster

    return cluster(scheduler)
