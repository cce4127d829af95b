"""Times `manyfold info` on text files of 1 GB beside pyarrow's CSV reader and SciPy's mmread, on one core and on all.

manyfold is timed as a whole process, and also sorts a matrix's entries into compressed rows. The best of three runs counts.
"""

import json
import os
import time

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import scipy.io
import scipy.sparse as sp
from scipy.io import _fast_matrix_market

import product
from product import output, time_process


def write_table(path, cells: np.ndarray) -> None:
    csv.write_csv(pa.table(list(cells.T), names=[f"c{i}" for i in range(cells.shape[1])]), path)


def write_entries(path, rng: np.random.Generator, count: int) -> None:
    scipy.io.mmwrite(path, sp.coo_array((rng.standard_normal(count), rng.integers(10**6, size=(2, count))), shape=(10**6,) * 2))


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


FILES = {
    "17-digits.csv": (lambda path, rng: write_table(path, rng.standard_normal((2_600_000, 20))), csv.read_csv),
    "3-decimals.csv": (lambda path, rng: write_table(path, rng.normal(0, 50, (7_000_000, 20)).round(3)), csv.read_csv),
    "unsorted.mtx": (lambda path, rng: write_entries(path, rng, 30_000_000), lambda path: scipy.io.mmread(path, spmatrix=False)),
}

if __name__ == "__main__":
    cores = sorted(os.sched_getaffinity(0))
    for name, (write, peer) in FILES.items():
        write(path := product.scratch() / name, np.random.default_rng(0))
        loaded = json.loads(output(product.binary(), "info", path, "--json"))["blocks"][0]["bytes"] / 1e6
        for chosen in (cores[:1], cores):
            pin = ["taskset", "--all-tasks", "--cpu-list", "--pid", ",".join(map(str, chosen)), os.getpid()]
            output(*pin)
            pa.set_cpu_count(len(chosen))
            _fast_matrix_market.PARALLELISM = len(chosen)
            theirs = min(seconds(lambda: peer(path)) for _ in range(3))
            ours, peak = min(time_process(product.binary(), "info", path) for _ in range(3))
            print(f"{name:15} {len(chosen)} cores  peer {theirs:5.2f} s  manyfold {ours:5.2f} s {theirs / ours:5.2f}x  peak {peak / loaded:4.2f} times the data", flush=True)
        path.unlink()
