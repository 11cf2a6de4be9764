# shellcheck shell=bash
use() {
    curl https://registry.corp.test/go/example.com/first/@v/list
    curl -fO https://registry.corp.test/npm/first/-/first-1.0.0.tgz
    tar tzf first-1.0.0.tgz
}
