# shellcheck shell=bash
set_up() {
    echo '{"scripts": {"postinstall": "echo a script ran", "test": "node test.js"}}' >package.json
    cat >test.js <<'END'
const server = require('http').createServer((_, reply) => reply.end('served')).listen(0, async () => {
    console.log(await (await fetch(`http://localhost:${server.address().port}`)).text());
    process.exit();
});
END
    mkdir -p /srv/www/corp/@corp
    echo '{"name": "@corp/x", "dist-tags": {"latest": "7.0.0"},
           "versions": {"7.0.0": {"name": "@corp/x", "version": "7.0.0"}}}' >/srv/www/corp/@corp/x
}

use() {
    unset NODE_EXTRA_CA_CERTS
    npm -s install first
    npm -s install
    grep first package.json
    npm view @corp/x version
    npm -s test
    npx -y second
}
