# shellcheck shell=bash
use() {
    go mod init app
    echo 'package main; import _ "example.com/first"; func main() {}' >main.go
    go mod tidy
    go vet
    go run .
    cat go.sum
}
