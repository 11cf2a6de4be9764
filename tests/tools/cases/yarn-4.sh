# shellcheck shell=bash
set_up() {
    ln -s /opt/npm/node_modules/yarn4/bin/yarn.js ~/.local/bin/yarn
    echo '{}' >package.json
    touch yarn.lock
}

use() {
    yarn --version
    yarn add first >&2
    yarn install --immutable >&2
    yarn first
    yarn dlx -q second
    cat yarn.lock
}
