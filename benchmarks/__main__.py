"""Time the product's commands beside their peers, and print a Markdown table.

Jobs on real data, and the peers' scripts, need NETEDGE_SHARED to name their folder.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.alone import Alone
from benchmarks.compared import Compared
from benchmarks.timing import in_turn

NAMES = [name for kind in (Compared, Alone) for name in vars(kind) if name[0] != "_"]


class AllJobs(Compared, Alone):
    pass


def measure(jobs: AllJobs, name: str, repeats: int, timer: ProcessPoolExecutor) -> list[str]:
    try:
        job = getattr(jobs, name)()
    except LookupError as missing:
        return [name, f"skipped: {missing}", "", "", "", "", ""]
    ours, *peers = timer.submit(in_turn, [job.ours, *job.peers], jobs.folder, repeats).result()
    row = [name, f"{ours.seconds:.2f}", f"{ours.megabytes:,.0f}"]
    if not peers:
        return [*row, "", "", "", job.target]
    peer = min(peers, key=lambda timing: timing.seconds)
    if job.agree and not job.agree(ours.output, peer.output):
        raise SystemExit(f"{name}: the peer gives another answer:\n{peer.output}")
    ratio = f"{peer.seconds / ours.seconds:.3g}x"
    return [*row, f"{peer.seconds:.2f}", f"{peer.megabytes:,.0f}", ratio, job.target]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(NAMES)}"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-python", type=Path, default=sys.executable)
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "netedge-benchmarks")
    )
    args = parser.parse_args()
    shared = os.environ.get("NETEDGE_SHARED")
    jobs = AllJobs(
        args.folder.absolute(), Path(shared).absolute() if shared else None, args.peer_python
    )
    jobs.folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=jobs.folder))
    os.environ.update(BT_RUNS_DIR=str(scratch / "runs"), BT_CACHE_DIR=str(scratch / "cache"))

    print("| Job | Seconds | MB | Peer seconds | Peer MB | Ratio | Target |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- |")
    # A child's peak memory starts from its parent's, so a small process does the launching.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as timer:
        for name in args.jobs or NAMES:
            print(f"| {' | '.join(measure(jobs, name, args.repeats, timer))} |", flush=True)
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
