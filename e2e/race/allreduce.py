"""Times `manyfold allreduce` beside Open MPI over TCP, on two ranks with one core each.

Both sides report the median, over seven rounds, of the slower rank's mean time. As root it
repeats the comparison between two network namespaces on a 1 Gbit/s link, where manyfold uses TLS.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

import product
from product import output

SAMPLES = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "counts": lambda rng, n: np.floor(rng.exponential(2, n)),
    "zeros": lambda rng, n: np.maximum(0, rng.standard_normal(n) - 1.645),
}
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl tcp,self".split()


def mpi_rank(size: int, data: str) -> None:
    from mpi4py import MPI

    world, count = MPI.COMM_WORLD, size // 8
    mine, total = SAMPLES[data](np.random.default_rng(world.rank), count), np.empty(count)
    repeats, times = max(1, min(500, 2**20 // count)), np.empty(9)
    for i in range(len(times)):
        world.Barrier()
        start = time.perf_counter()
        for _ in range(repeats):
            world.Allreduce(mine, total)
        times[i] = (time.perf_counter() - start) / repeats
    world.Allreduce(MPI.IN_PLACE, times, MPI.MAX)
    if world.rank == 0:
        print(np.median(times[2:]))


def compare(label: str, size: int, data: str, mpirun: list, before: list, flags: list) -> None:
    peer = float(output(*mpirun, sys.executable, __file__, size, data))
    row = f"{label:9} {size:>9} B {data:9} Open MPI {peer * 1e6:9.1f} us"
    for mode in ("auto", "never"):
        command = [*before, product.binary(), "allreduce", "--bytes", size, "--data", data, "--compress", mode, *flags]
        ours = json.loads(output(*command, "--json", "-o", product.scratch() / "out"))["values"][0]
        row += f"  {mode} {ours * 1e6:9.1f} us {peer / ours:5.2f}x"
    print(row, flush=True)


def on_a_shaped_link() -> None:
    a, b = (f"manyfold-race-{os.getpid()}-{side}" for side in "ab")
    inside = {space: ["nsenter", f"--net=/run/netns/{space}"] for space in (a, b)}
    folder, workers = product.scratch(), []
    os.environ["MANYFOLD_KEY_FILE"] = str(folder / "key")
    try:
        output("sh", "-ec", f"ip netns add {a}; ip netns add {b}; ip -n {a} link add eth0 type veth peer name eth0 netns {b}")
        for host, space in enumerate((a, b), 1):
            setup = f"ip link set lo up; ip addr add 10.77.1.{host}/24 dev eth0; ip link set eth0 up"
            output(*inside[space], "sh", "-ec", setup + "; tc qdisc add dev eth0 root tbf rate 1gbit burst 256kb latency 20ms")
            join = ["--join", "10.77.1.1:7946"] if host > 1 else []
            command = [*inside[space], product.binary(), "worker", "--listen", f"10.77.1.{host}:7946", *join]
            workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        # In place of ssh, mpirun enters the second namespace, under a host name of its own.
        (agent := folder / "agent").write_text(f'#!/bin/sh\nshift\nexec {" ".join(inside[b])} unshare --uts sh -c "hostname second; $*"\n')
        agent.chmod(0o755)
        mpirun = [*inside[a], *MPIRUN, "--prtemca", "plm_ssh_agent", f"/bin/sh {agent}", "--bind-to", "none", "--host", "10.77.1.1,10.77.1.2", "-n", 2]
        for data in SAMPLES:
            compare("1 Gbit/s", 16 << 20, data, mpirun, inside[a], ["--join", "10.77.1.1:7946", "--workers", 2])
    finally:
        for worker in workers:
            worker.kill()
        subprocess.run(f"ip netns del {a}; ip netns del {b}", shell=True, check=False)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        mpi_rank(int(sys.argv[1]), sys.argv[2])
        sys.exit()
    for size in (8, 1 << 20, 64 << 20):
        compare("local", size, "gaussian", [*MPIRUN, "--mca", "btl_tcp_if_include", "lo", "-n", 2], [], ["--workers", 2])
    if os.geteuid() == 0:
        on_a_shaped_link()
