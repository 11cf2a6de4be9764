#!/usr/bin/python3 -B
"""Times HTTPS to nginx natively, opened by sysgate with and without a secret, and by mitmproxy.

It prints medians. All four run in a network namespace that nothing leaves, and take turns in each round.
"""

import argparse
import contextlib
import itertools
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import network
from network import ADDRESS, HOST, tool

PROXY_PORT = 8443
TOKEN = "ghp_" + "dummy0" * 6
BEARER = '-H "Authorization: Bearer $BENCH"'
SETTINGS = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp; access_log off; keepalive_requests 10000000;
  server {
    listen 443 ssl http2; ssl_protocols TLSv1.3; root .;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location /small { if ($http_authorization != "Bearer TOKEN") { return 401; } return 200 hello; }
  }
}
""".replace("TOKEN", TOKEN)


@contextlib.contextmanager
def serving(port, *words):
    with subprocess.Popen(words) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex((ADDRESS, port)) == 0:
                        break
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Runner:
    """Each client times itself, so that starting it does not count."""

    def __init__(self, port=443, prefix=(), opener=lambda _run: None):
        self.port, self.prefix, self.opener = port, list(prefix), opener
        self.megabytes = 0

    def output(self, line):
        """The shell stays until the memory of whatever opens TLS has been read."""
        with subprocess.Popen([*self.prefix, "sh", "-c", f"{line}; echo done; read _"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
            text = "".join(itertools.takewhile("done\n".__ne__, run.stdout))
            if pid := self.opener(run):
                self.megabytes = max(self.megabytes, peak_megabytes(pid))
            return text

    def curl(self, path, options):
        """The median of its transfers' times, in seconds."""
        lines = self.output(f"curl -ksS {BEARER} {options} -o /dev/null"
                            f" -w '%{{http_code}} %{{time_total}}\\n'"
                            f" 'https://{HOST}:{self.port}/{path}'").splitlines()
        assert {line.split()[0] for line in lines} == {"200"}, lines[:3]
        return statistics.median(float(line.split()[1]) for line in lines)

    def load(self, options):
        text = self.output(f"h2load -D 2 {BEARER} {options} https://{HOST}:{self.port}/small")
        assert " 0 failed, 0 errored" in text and " 0 4xx, 0 5xx" in text, text
        return float(re.search(r"([\d.]+) req/s", text)[1])


MEASURES = {
    "1 GB over HTTP/1.1, MB/s": lambda runner: 1024 / runner.curl("big", "--http1.1"),
    "1 GB over HTTP/2, MB/s": lambda runner: 1024 / runner.curl("big", "--http2"),
    "a request, HTTP/1.1, ms": lambda runner: 1000 * runner.curl("small?[1-500]", "--http1.1"),
    "a request, HTTP/2, ms": lambda runner: 1000 * runner.curl("small?[1-500]", "--http2"),
    "a new connection, ms": lambda runner: 1000 * runner.curl(
        "small?[1-100]", "--http1.1 --no-sessionid -H 'Connection: close'"),
    "requests/s, 8 HTTP/1.1": lambda runner: runner.load("--h1 -c 8"),
    "requests/s, 4x16 HTTP/2": lambda runner: runner.load("-c 4 -m 16"),
}


def helper_of(run):
    return int(subprocess.check_output([tool("pgrep"), "-P", str(run.pid), "-x", "sysgate-http"]))


def prepare(root):
    (root / "project").mkdir()
    (root / "nginx.conf").write_text(SETTINGS)
    with open(root / "big", "wb") as big:
        big.truncate(1 << 30)
    subprocess.run([tool("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-subj", "/CN=bench",
                    "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName=DNS:{HOST}",
                    "-keyout", root / "key.pem", "-out", root / "certificate.pem"],
                   check=True, capture_output=True)
    os.chdir(root / "project")
    os.environ.clear()
    os.environ.update(PATH="/usr/bin:/bin", HOME=str(root), BENCH=TOKEN,
                      SSL_CERT_FILE=str(root / "certificate.pem"))


def compare(runners, rounds, only):
    print(f"{'':<28}" + "".join(f"{name:>12}" for name in runners))
    for label, measure in MEASURES.items():
        if only not in label:
            continue
        table = [[measure(runner) for runner in runners.values()] for _ in range(rounds)]
        print(f"{label:<28}" + "".join(f"{statistics.median(column):>12.{3 if 'ms' in label else 0}f}"
                                       for column in zip(*table)), flush=True)
    print(f"{'peak memory, MB':<28}" + "".join(f"{each.megabytes:>12.0f}" for each in runners.values()))
    print(f"\n{rounds} rounds on Linux {os.uname().release}, {os.cpu_count()} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sysgate", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the measures whose names have this text")
    options = parser.parse_args()
    network.enter_namespaces()
    with tempfile.TemporaryDirectory(prefix="sysgate-bench.") as name, contextlib.ExitStack() as up:
        root = Path(name)
        prepare(root)
        up.enter_context(network.servers(root))
        up.enter_context(serving(443, tool("nginx"), "-e", "stderr", "-p", root, "-c", "nginx.conf"))
        proxy = up.enter_context(serving(
            PROXY_PORT, tool("mitmdump"), "--quiet", "--listen-port", str(PROXY_PORT),
            "--mode", f"reverse:https://{HOST}", "--set", "stream_large_bodies=1m",
            "--set", "block_global=false",
            "--set", f"ssl_verify_upstream_trusted_ca={root}/certificate.pem"))
        gate = [options.sysgate, "run", "--quiet", "--allow", f"request=GET {HOST}"]
        plain, bound = ["--allow", "env=BENCH", "--"], ["--secret", f"env=BENCH -> {HOST}", "--"]
        compare({"native": Runner(), "sysgate": Runner(prefix=gate + plain, opener=helper_of),
                 "secret": Runner(prefix=gate + bound, opener=helper_of),
                 "mitmproxy": Runner(PROXY_PORT, opener=lambda _run: proxy.pid)},
                options.rounds, options.only)


if __name__ == "__main__":
    main()
