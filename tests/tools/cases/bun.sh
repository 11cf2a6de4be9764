# shellcheck shell=bash
set_up() {
    mkdir -p ~/.bun/bin
    cp /opt/npm/node_modules/@oven/bun-linux-*/bin/bun ~/.bun/bin
    echo '{}' >package.json
    echo 'test("sum", () => expect(1 + 1).toBe(2))' >app.test.ts
}

use() {
    PATH=~/.bun/bin:$PATH
    bun add first >&2
    bun run first
    bun x second
    bun test 2>&1 | grep ' pass$'
}
