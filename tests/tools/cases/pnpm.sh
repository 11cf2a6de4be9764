# shellcheck shell=bash
set_up() {
    ln -s /opt/npm/node_modules/pnpm/bin/pnpm.cjs ~/.local/bin/pnpm
    echo '{}' >package.json
    pnpm add first
}

use() {
    pnpm -s add second
    pnpm exec first
    pnpm -s dlx second
    pnpm -s remove first
    cat package.json
    pnpm store path
}
