# shellcheck shell=bash
set_up() {
    ln -s /opt/npm/node_modules/yarn/bin/yarn.js ~/.local/bin/yarn
    echo '{"license": "MIT"}' >package.json
}

use() {
    yarn --version
    yarn add first >&2
    yarn install --frozen-lockfile >&2
    yarn -s first
    cat yarn.lock
}
