"""The company's servers: a registry for each package manager, and the files of /srv/www."""

import http.server
import re
import ssl
import threading
from pathlib import Path

from tests.fixtures import registry
from tests.tools.machine import ADDRESS

# A name or an address of another machine. A server that a tool left running is on loopback.
HOST = r"^(?!unix:|localhost|laptop|127[.]|\[::)"


def is_about_a_host(question: dict[str, str]) -> bool:
    return question["kind"] == "connect" and bool(re.match(HOST, question["subject"]))


class Handler(registry.Handler):
    def parse_request(self) -> bool:
        parsed = super().parse_request()
        self.path = self.path.partition("?")[0].replace("%2f", "/").replace("%2F", "/")
        file = Path("/srv/www", self.path.lstrip("/"))
        if parsed and file.is_file():
            registry.FILES[self.path] = file.read_bytes()
        return parsed

    def send_header(self, keyword: str, value: str) -> None:
        is_script = keyword == "Content-Type" and self.path.endswith(".ts")
        super().send_header(keyword, "application/typescript" if is_script else value)


def start() -> None:
    pattern = HOST.replace("\\", "\\\\")
    Path("/srv/decider.jq").write_text(
        '{id, scope: "run", answer: (if .kind == "connect" and (.subject | test("%s")) '
        'then "allow" else "deny" end)}' % pattern)
    registry.fill("https://registry.corp.test")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/srv/server.pem", "/srv/server.key")
    plain, secure = (http.server.ThreadingHTTPServer((ADDRESS, port), Handler)
                     for port in (80, 443))
    secure.socket = context.wrap_socket(secure.socket, server_side=True,
                                        do_handshake_on_connect=False)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()
