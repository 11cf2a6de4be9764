# shellcheck shell=bash
# Debian's Chromium is put where Playwright keeps the browser that it would download.
set_up() {
    export NODE_PATH=/opt/npm/node_modules
    browser=$(node -p 'require("playwright-core").chromium.executablePath()')
    mkdir -p "$(dirname "$browser")"
    # Chromium leaves a private "extensions" there once root has run it.
    tar ch -C /usr/lib/chromium --exclude=./extensions . | tar x -C "$(dirname "$browser")"
    mv "$(dirname "$browser")/chromium" "$browser"
    cat >test.js <<'END'
const server = require('http').createServer((_, reply) => reply.end('<p>served'));
server.listen(0, async () => {
    const browser = await require('playwright-core').chromium.launch({channel: 'chromium'});
    const page = await browser.newPage();
    await page.goto(`http://localhost:${server.address().port}`);
    console.log(await page.textContent('p'), (await page.screenshot({path: 'page.png'})).length > 0);
    console.log(await page.goto('http://absent.corp.test/').catch(() => 'no such host'));
    await browser.close();
    process.exit();
});
END
}

use() {
    NODE_PATH=/opt/npm/node_modules node test.js
}
