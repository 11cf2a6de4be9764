# shellcheck shell=bash
use() {
    # For the sparse index, before cargo 1.68.
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true
    unset SSL_CERT_FILE CURL_CA_BUNDLE
    cargo init -q
    echo 'first = { version = "1", registry = "corp" }' >>Cargo.toml
    echo 'fn main() { first::tell() } #[test] fn runs() { main() }' >src/main.rs
    cargo run -q
    cargo test -q | grep -o '1 passed'
}
