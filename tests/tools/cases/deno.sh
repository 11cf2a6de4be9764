# shellcheck shell=bash
set_up() {
    mkdir -p ~/.deno/bin
    cp /opt/npm/node_modules/@deno/linux-*/deno ~/.deno/bin
    echo 'export const word: string = "remote"' >/srv/www/word.ts
    echo 'import "npm:first/index.js"; import { word } from "https://git.corp.test/word.ts";
          console.log(word); Deno.test("runs", () => {})' >main.ts
}

use() {
    PATH=~/.deno/bin:$PATH
    deno run -q --allow-import main.ts
    deno fmt -q main.ts
    NO_COLOR=1 deno test -q --allow-import main.ts | grep -o '1 passed'
    cat main.ts
}
