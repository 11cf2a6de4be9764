# shellcheck shell=bash
set_up() {
    ln -s /opt/npm/node_modules/corepack/dist/corepack.js ~/.local/bin/corepack
    version=$(jq -r .version /opt/npm/node_modules/pnpm/package.json)
    mkdir -p /srv/www/npm/pnpm/-
    tar chf - -C /opt/npm/node_modules --transform s/^pnpm/package/ pnpm |
        gzip -1 >"/srv/www/npm/pnpm/-/pnpm-$version.tgz"
    echo "{\"dist\": {\"tarball\": \"https://registry.corp.test/npm/pnpm/-/pnpm-$version.tgz\"}}" \
        >"/srv/www/npm/pnpm/$version"
    echo "{\"packageManager\": \"pnpm@$version\"}" >package.json
}

use() {
    export COREPACK_NPM_REGISTRY=https://registry.corp.test/npm COREPACK_INTEGRITY_KEYS=0
    corepack pnpm --version
    corepack pnpm -s add first
    corepack pnpm exec first
}
