# shellcheck shell=bash
use() {
    python3 -m venv --without-pip .venv
    env -u CURL_CA_BUNDLE -u SSL_CERT_FILE python3 -m pip -q --python .venv/bin/python install first
    .venv/bin/python -m first
    python3 -m pip --python .venv/bin/python freeze
}
