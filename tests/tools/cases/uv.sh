# shellcheck shell=bash
set_up() {
    cp /opt/uv/bin/uv ~/.local/bin
}

use() {
    uv -q init --name app
    uv -q add first
    uv -q run python -m first
    uv -q pip freeze
}
