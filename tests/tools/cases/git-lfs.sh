# shellcheck shell=bash
set_up() {
    git init -q
    git lfs install
    git lfs track '*.bin'
}

use() {
    seq 1000 >model.bin
    git add .
    git commit -qm first
    git lfs ls-files
    rm model.bin
    git checkout -q model.bin
    wc -l model.bin
}
