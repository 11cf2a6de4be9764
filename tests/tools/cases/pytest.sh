# shellcheck shell=bash
set_up() {
    cat >test_app.py <<'END'
import http.server, threading, urllib.request

def test_server(tmp_path):
    (tmp_path / "file").write_text("kept")
    server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}/").status == 200
END
}

use() {
    python3 -m pytest -q | sed 's/ in .*//'
}
