# shellcheck shell=bash
use() {
    env -u SSL_CERT_FILE wget https://registry.corp.test/npm/first/-/first-1.0.0.tgz
    tar tzf first-1.0.0.tgz
}
