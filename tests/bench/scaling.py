"""Figures beside the table: one open, how costs grow, what undo adds, how well `cpus` holds."""

import json
import os
import subprocess
import sys
from pathlib import Path

from lab import RUNNERS, SYSGATE
from steps import steps
from workloads import BUILD, FLOOR

OPENS = 30000
LOOPS = {
    "one loop": "while :; do :; done",
    "four loops": "for i in 1 2 3 4; do while :; do :; done & done; wait",
    "short children": "while :; do (i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done); done",
}


def one_open(lab):
    """The floor is a supervisor that makes only the system calls that none can do without."""
    lab.prepare("touch file")
    lab.prepare(FLOOR)
    absolute, count = lab.workspace / "file", OPENS // 3
    ways = {"under strace": (RUNNERS["strace"], absolute),
            "under the floor": (RUNNERS["floor"], absolute),
            "under sysgate": (SYSGATE, absolute),
            "under sysgate, by a relative path": (SYSGATE, "file")}
    took = lab.medians({(way, opens): (prefix, f"./opens {opens} {path}")
                        for way, (prefix, path) in ways.items() for opens in (0, count)})
    cost = {way: (took[way, count] - took[way, 0]) / count for way in ways}
    strace = cost.pop("under strace")
    return {"an open under strace, microseconds": strace * 1e6,
            **{f"over that, an open {way}": each / strace for way, each in cost.items()}}


def open_cores(lab):
    """With all on one core there is no other to wake."""
    lab.prepare("touch file")
    one_core, count = f"taskset -c {min(os.sched_getaffinity(0))} ", OPENS // 3
    ways = {"an open": SYSGATE, "with all on one core": one_core + SYSGATE}
    if "baseline" in RUNNERS:
        ways["under the baseline"] = RUNNERS["baseline"]
    took = lab.medians({(way, opens): (prefix, f"./opens {opens} file")
                        for way, prefix in ways.items() for opens in (0, count)})
    cost = {way: (took[way, count] - took[way, 0]) / count * 1e6 for way in ways}
    return {**{f"{way}, microseconds": each for way, each in cost.items()},
            "an open, over the same with all on one core":
                cost["an open"] / cost["with all on one core"]}


def write_rules(lab, count):
    """One in a hundred is a glob that applies everywhere."""
    lines = (f"read = **/cache-{i}/*.key" if i % 100 == 0 else f"read = /srv/data/{i % 50}/{i}"
             for i in range(count))
    (lab.workspace / f"{count}.ini").write_text("[deny]\n" + "\n".join(lines) + "\n")


def rules(lab):
    lab.prepare("touch file")
    for count in 10, 10000:
        write_rules(lab, count)
    took = lab.medians({(count, opens): (f"{SYSGATE} -r {count}.ini", f"./opens {opens} file")
                        for count in (10, 10000) for opens in (0, OPENS)})
    few, many = (took[count, OPENS] - took[count, 0] for count in (10, 10000))
    return {"an open with 10,000 rules, over one with ten": many / few,
            "loading 10,000 rules, ms": (took[10000, 0] - took[10, 0]) * 1000}


def callers(lab):
    lab.prepare("touch file")
    one = f"./opens {OPENS} file"
    took = lab.medians({1: (SYSGATE, one), 2: (SYSGATE, f"sh -c '{one} & {one}; wait'")})
    return {"calls a second with two callers, over one": 2 * took[1] / took[2]}


def peak_kilobytes_under(pid):
    """The peak resident memory of a process and its descendants, down to the supervised shell."""
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    if status["Name"].strip() == "sh":
        return 0
    children = [child for listing in folder.glob("task/*/children")
                for child in listing.read_text().split()]
    return int(status["VmHWM"].split()[0]) + sum(map(peak_kilobytes_under, children))


def memory(lab):
    """Adds up sysgate's processes each time that the command stops for input."""
    stage = "./opens {0} opens & ./opens {0} opens; wait; echo done; read line;"
    command = f"sh -c '{stage.format(500_000)} {stage.format(4_500_000)}'"
    process, _ = lab.start(SYSGATE, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    figures = {}
    with process:
        for calls in "one", "ten":
            if process.stdout.readline() != b"done\n":
                sys.exit("bench: the memory workload failed")
            figures[f"memory after {calls} million calls, MB"] = \
                peak_kilobytes_under(process.pid) / 1024
            process.stdin.write(b"\n")
            process.stdin.flush()
    return figures


def undo(lab):
    def cost(command, **options):
        took = lab.medians({name: (RUNNERS[name], command) for name in ("sysgate", "--no-undo")},
                           **options)
        return took["sysgate"] / took["--no-undo"]

    many = "mkdir many && seq 10000 | split -l 1 -a 4 - many/"
    lab.prepare(BUILD.prepare)
    return {"a build, over the same with --no-undo": cost(BUILD.command, repeat=2),
            "removing 10,000 files, likewise": cost("rm -r many", before=many)}


def cpus(lab):
    """A share is a ceiling, so this needs a processor to spare."""
    figures = {}
    for cgroup in "auto", "none":
        for name, loop in LOOPS.items():
            # The rlimit ends the loops if sysgate does not.
            process, _ = lab.start(f"env SYSGATE_CGROUP={cgroup} {SYSGATE} --log {{state}}/cpus "
                                   "--limit cpus=0.5 --limit time=5s",
                                   f"sh -c 'ulimit -t 20; {loop}'", stderr=subprocess.DEVNULL)
            if process.wait() != 124:
                sys.exit(f"bench: {name} ended with status {process.returncode}")
            log = lab.state / "cpus"
            start, *_, end = map(json.loads, log.read_text().splitlines())
            log.unlink()
            usage, way = end["usage"], "a cgroup" if "cpus" in start["cgroup"] else "signals"
            figures[f"processors used by {name} under cpus = 0.5, held by {way}"] = \
                (usage["user_ms"] + usage["system_ms"]) / usage["wall_ms"]
    return figures


MEASURES = {"open": one_open, "open-cores": open_cores, "rules": rules, "callers": callers,
            "undo": undo, "cpus": cpus, "memory": memory, "steps": steps}
