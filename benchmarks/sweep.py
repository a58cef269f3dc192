"""Time every model, verb, reader, figure and report on simulated data, to find what is slow.

python benchmarks/sweep.py [--sizes 10 100 1000] [--limit SECONDS] [--only library|command] [PATTERN ...]

Each row runs in a fresh process. Its first call is cold (imports, and loading compiled code) and its second warm.
The command is timed whole, with Python's start-up and the reading of its file.
"""

import argparse
import contextlib
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial

from steps import DATA, Steps

import similitude as sim


def through_library(steps, name):
    call, times = steps.all()[name].prepare(), []
    while len(times) < 2 and sum(times) < 3:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [f"{times[0]:.3f}", f"{times[1]:.3f}" if times[1:] else "", f"{megabytes:,.0f}"]


def through_command(steps, name):
    words = steps.all()[name].words
    steps.write_files(words)
    began = time.perf_counter()
    ended = subprocess.run([sys.executable, "-m", "similitude", *words], capture_output=True, text=True)
    if ended.returncode == 2:
        raise sim.DataError(ended.stderr.strip().splitlines()[-1].removeprefix("Error: "))
    return [f"{time.perf_counter() - began:.2f}" + f" (exit {ended.returncode})" * bool(ended.returncode)]


def measure(route, kind, size, name, folder, results):
    os.setsid()  # so that a row which is given up takes its workers and commands with it
    os.chdir(folder)
    try:
        results.put(route(Steps(kind, size), name))
    except sim.DataError as error:
        results.put([f"refused: {str(error)[:60]}"])


def cells(context, limit, *row):
    results = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=measure, args=(*row, folder, results))
        process.start()
        deadline = time.monotonic() + limit
        try:
            while results.empty() and process.is_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
            return results.get() if not results.empty() else [f"over {limit:g} s" if process.is_alive() else "FAILED"]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="only the rows whose data and step match one of these")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--limit", type=float, default=120, help="seconds after which a row is given up")
    parser.add_argument("--only", choices=["library", "command"])
    options = parser.parse_args()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["numpy", "pandas", "scipy.spatial.distance", "scipy.special"])
    timed = partial(cells, context, options.limit)
    print("| Data | Objects | Step | Cold (s) | Warm (s) | Peak (MB) | Command (s) |\n" + "|---" * 7 + "|")
    for size in options.sizes:
        for kind in DATA:
            for name in Steps(kind, size).all():
                if not any(re.search(pattern, f"{kind} {name}") for pattern in options.patterns or [""]):
                    continue
                library = [] if options.only == "command" else timed(through_library, kind, size, name)
                command = [""] if options.only == "library" else timed(through_command, kind, size, name)
                print(f"| {' | '.join([kind, str(size), name, *[*library, '', '', ''][:3], *command])} |", flush=True)


if __name__ == "__main__":
    main()
