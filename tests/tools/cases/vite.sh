# shellcheck shell=bash
# With TypeScript and esbuild.
# notice: .env
set_up() {
    printf 'VITE_PORT=3000\nSTRIPE_KEY="dummy-secret-of-the-project"\n' >.env
    echo '<script type="module" src="/main.ts"></script>' >index.html
    echo 'export const port: string = (import.meta as any).env.VITE_PORT; console.log(port)' >main.ts
}

use() {
    PATH=/opt/npm/node_modules/.bin:$PATH
    tsc --noEmit --skipLibCheck --module es2022 main.ts
    vite build >&2
    grep -ho '"3000"' dist/assets/*.js
}
