"""What a step adds to a run, and how long listing many of them takes."""

import subprocess
import time

from lab import SYSGATE

STEPS = 5000


def seconds_to_list(lab, *words):
    took = []
    for _ in range(lab.rounds):
        began = time.perf_counter()
        listing = subprocess.run([lab.sysgate, "steps", "--json", *words], check=True,
                                 cwd=lab.workspace, env=lab.environment, capture_output=True)
        took.append(time.perf_counter() - began)
        assert listing.stdout.count(b'"changed":1,') == STEPS
    return sorted(took)[len(took) // 2]


def steps(lab):
    """Each step makes one file. The last run is the one that is listed, so it has --steps."""
    command = f"sh -c 'i=0; while [ $i -lt {STEPS} ]; do i=$((i + 1)); touch steps/$i; done'"
    fresh = "rm -rf steps && mkdir steps"
    took = lab.medians({"whole": (SYSGATE, command), "divided": (SYSGATE + " --steps", command)},
                       before=fresh, most_rounds=3)
    in_run = seconds_to_list(lab)
    lab.shell(f"{fresh} && for i in $(seq {STEPS}); do "
              f"{lab.sysgate} run --quiet --session bench -- touch steps/$i || exit; done")
    return {"what a step adds, ms": (took["divided"] - took["whole"]) / STEPS * 1000,
            f"listing {STEPS:,} steps of a run, seconds": in_run,
            f"listing a session of {STEPS:,} runs, seconds": seconds_to_list(lab, "session:bench")}
