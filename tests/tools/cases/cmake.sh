# shellcheck shell=bash
# With make, gcc and ccache.
set_up() {
    echo 'int puts(const char *); int main(void) { return puts("built") < 0; }' >main.c
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(app C)
add_executable(app main.c)
enable_testing()
add_test(NAME runs COMMAND app)
END
}

use() {
    cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=ccache >&2
    cmake --build build
    ctest --test-dir build | grep 'tests passed'
    build/app
}
