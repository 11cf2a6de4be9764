"""A developer's machine, made of namespaces: one user, and no network but its own loopback device.

Java and ssh find the home folder in /etc/passwd, and tools keep sockets in /tmp, so those are the
machine's own too. Whatever a tool leaves running ends with it.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

UID = 4321
HOME = Path("/home/dev")
ADDRESS = "192.0.2.10"
HOSTS = ("registry.corp.test", "git.corp.test")
SECONDS = 600

UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc",
           "--kill-child", *["--map-root-user"] * (os.getuid() != 0)]
ENVIRONMENT = {
    "HOME": str(HOME), "USER": "dev", "LOGNAME": "dev", "LANG": "C.UTF-8", "TERM": "dumb",
    "PATH": f"{HOME}/.local/bin:/srv/bin:/usr/bin:/bin",
    "CURL_CA_BUNDLE": f"{HOME}/certs/corp.pem", "NODE_EXTRA_CA_CERTS": f"{HOME}/certs/corp.pem",
    "SSL_CERT_FILE": f"{HOME}/certs/corp.pem", "DENO_CERT": f"{HOME}/certs/corp.pem",
    "NPM_TOKEN": "dummy-secret-of-a-variable",
    "DATABASE_URL": "postgres://app:dummy-secret-in-a-url@db.corp.test/app",
}
FILES = {
    "/etc/passwd": f"root:x:0:0::/root:/bin/sh\ndev::{UID}:{UID}::{HOME}:/bin/sh\n",
    "/etc/group": f"root:x:0:\ndev:x:{UID}:\n",
    "/etc/hosts": f"127.0.0.1 localhost laptop\n::1 localhost\n{ADDRESS} {' '.join(HOSTS)}\n",
    "/etc/resolv.conf": "nameserver 127.0.0.1\n",
}


def is_real_root() -> bool:
    return Path("/proc/self/uid_map").read_text().split()[2] != "1"


def as_user() -> list[str]:
    if is_real_root():
        return ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
    return ["unshare", f"--map-user={UID}", f"--map-group={UID}"]


def furnish(stage: Path, sysgate: Path, fetched: Path) -> None:
    """From within the namespaces. /tmp comes last, since the stage may lie in it."""
    for folder in ("srv/bin", "home/dev", "tmp", "var/tmp", "dev/shm", "etc"):
        (stage / folder).mkdir(parents=True)
        (stage / folder).chmod(0o1777 if folder.endswith(("tmp", "shm")) else 0o755)
    shutil.copy(sysgate, stage / "srv/bin")
    for path, text in FILES.items():
        (stage / path[1:]).write_text(text)
    if is_real_root():
        for folder in ("srv", "home/dev"):
            os.chown(stage / folder, UID, UID)
    subprocess.run(["mount", "--bind", fetched, "/opt"], check=True)
    os.chdir(stage)
    for path in (*FILES, "/srv", "/home", "/var/tmp", "/dev/shm", "/tmp"):
        subprocess.run(["mount", "--no-canonicalize", "--bind", path[1:], path], check=True)
    subprocess.run(f"hostname laptop; ip link set lo up; ip address add {ADDRESS} dev lo",
                   shell=True, check=True)
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")


def run(script: str, *wrapper: str, folder: Path = HOME) -> subprocess.CompletedProcess[str]:
    """Output goes to files, since a server that is left running would hold a pipe open."""
    command = [*as_user(), *wrapper, "bash", "-euo", "pipefail", "-c", script]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        status = subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                stdout=out, stderr=err, timeout=SECONDS, check=False).returncode
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, status, out.read(), err.read())


def must_run(script: str) -> None:
    done = run(script)
    if done.returncode:
        raise ChildProcessError(done.stderr)
