#!/usr/bin/python3 -B
"""Times workloads natively, under sysgate and under its peers, and prints medians as ratios.

Runs are interleaved, so that a change in the machine's load falls on every runner alike.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import network
from lab import RUNNERS, Lab, busy_cores
from scaling import MEASURES
from workloads import EVERYDAY, FLOOR, WORKLOADS

COMPARED = [runner for runner in RUNNERS if runner not in ("--no-undo", "beside", "under", "floor")]
ONLINE = ["native", "sysgate", "strace"]


def compare(lab, workload, runners):
    lab.prepare(workload.prepare)
    if "floor" in runners:
        lab.prepare(FLOOR)
    times = lab.interleave({runner: (RUNNERS[runner], workload.command) for runner in runners},
                           workload.repeat, workload.before)
    native = statistics.median(times["native"])
    return {runner: {"milliseconds": statistics.median(seconds) * 1000,
                     "ratio": statistics.median(seconds) / native,
                     "quartiles": [part / native for part in statistics.quantiles(seconds)[::2]]}
            for runner, seconds in times.items()}


def compare_all(lab, names, runners):
    """The network's namespaces come last, since some peers cannot start inside them."""
    online = [name for name in names if WORKLOADS[name].online]
    yield from ((name, compare(lab, WORKLOADS[name], runners))
                for name in names if name not in online)
    if online:
        network.enter_namespaces()
        with network.servers(lab.workspace.parent):
            yield from ((name, compare(lab, WORKLOADS[name], ONLINE)) for name in online)


def share_of_strace(rows):
    """The time that sysgate adds, over the time that strace adds."""
    return (rows["sysgate"]["ratio"] - 1) / (rows["strace"]["ratio"] - 1)


def print_workload(name, rows):
    print(f"{name:<12}{'median ms':>10}{'x native':>10}{'quartiles':>16}")
    for runner, row in rows.items():
        spread = "{:.2f}-{:.2f}".format(*row["quartiles"])
        print(f"  {runner:<10}{row['milliseconds']:>10.1f}{row['ratio']:>10.2f}{spread:>16}")
    if "sysgate" in rows and "strace" in rows:
        print(f"  sysgate adds {share_of_strace(rows):.2f} of what strace adds")
    if "under" in rows and "beside" in rows:
        print(f"  under a section it takes {rows['under']['ratio'] / rows['beside']['ratio']:.3f} "
              "of the time with none")
    if "sysgate" in rows and "baseline" in rows:
        print(f"  sysgate takes {rows['sysgate']['ratio'] / rows['baseline']['ratio']:.3f} "
              "of the baseline's time")
    print(flush=True)


def print_summary(report):
    shares = [max(share_of_strace(rows), 0.01) for name, rows in report["workloads"].items()
              if {"sysgate", "strace"} <= {*rows} and name != "true" and not WORKLOADS[name].online]
    if shares:
        print(f"{statistics.geometric_mean(shares):>8.2f}  the geometric mean of those shares, "
              "without start-up and the network")
    for label, figure in report["figures"].items():
        print(f"{figure:>8.2f}  {label}")
    print(f"\n{report['rounds']} rounds on {report['machine']}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sysgate", type=Path, required=True)
    parser.add_argument("--probes", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, help="another build, to run beside this one")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--runners", type=lambda text: ["native", *text.split(",")],
                        default=COMPARED, help="some of " + ",".join([*RUNNERS][1:]))
    parser.add_argument("--busy", action="store_true", help="keep all cores but one busy")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("names", nargs="*", help=", ".join(["everyday", *WORKLOADS, *MEASURES]))
    options = parser.parse_args()
    options.names = [each for name in options.names or [*WORKLOADS, *MEASURES]
                     for each in (EVERYDAY if name == "everyday" else [name])]
    for name in {*options.names} - {*WORKLOADS, *MEASURES} | {*options.runners} - {*RUNNERS}:
        parser.error(f"nothing is named {name}")
    ONLINE.extend(runner for runner in ("beside", "under") if runner in options.runners)
    if options.baseline:
        RUNNERS["baseline"] = RUNNERS["sysgate"].replace("{sysgate}",
                                                         str(options.baseline.resolve()))
        options.runners.append("baseline")
        ONLINE.append("baseline")
    for prefix in map(RUNNERS.get, options.runners):
        if prefix[:1].isalpha() and not shutil.which(program := prefix.split()[0]):
            sys.exit(f"bench: {program} is missing; scripts/setup --bench installs it")
    return options


def main():
    options = parse_options()
    system = os.uname()
    with tempfile.TemporaryDirectory(prefix="sysgate-bench.") as root, \
            busy_cores() if options.busy else contextlib.nullcontext():
        lab = Lab(Path(root), options.sysgate, options.probes, options.rounds)
        report = {
            "machine": f"Linux {system.release}, {system.machine}, {os.cpu_count()} cores",
            "rounds": options.rounds,
            "figures": {label: figure for name in options.names if name in MEASURES
                        for label, figure in MEASURES[name](lab).items()},
            "workloads": {},
        }
        chosen = [name for name in options.names if name in WORKLOADS]
        for name, rows in compare_all(lab, chosen, options.runners):
            report["workloads"][name] = rows
            if not options.json:
                print_workload(name, rows)
    if options.json:
        print(json.dumps(report))
    else:
        print_summary(report)


if __name__ == "__main__":
    main()
