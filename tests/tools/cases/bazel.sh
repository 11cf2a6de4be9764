# shellcheck shell=bash
# conda-forge's "bazel" is a script that moves Bazel's folders into the installation.
# busy: /.cache/bazel/
set_up() {
    touch WORKSPACE
    cat >rules.bzl <<'END'
def _script(ctx):
    out = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run_shell(outputs = [out], use_default_shell_env = True,
                          command = "echo echo %s > %s" % (ctx.var["team"], out.path))
    return DefaultInfo(executable = out)

script = rule(_script, executable = True)
END
    printf 'load(":rules.bzl", "script")\nscript(name = "app")\nplatform(name = "here")\n' >BUILD
    echo 'build --host_platform=//:here --platforms=//:here' >.bazelrc
    # This build of Bazel's helpers finds its libraries only from within the installation.
    echo 'build --action_env=LD_LIBRARY_PATH=/opt/bazel/lib' >>.bazelrc
}

use() {
    export JAVA_HOME=/opt/bazel/lib/jvm LD_LIBRARY_PATH=/opt/bazel/lib
    bazel() { /opt/bazel/bin/bazel-real "$@"; }
    bazel info workspace
    bazel build //:app
    cat bazel-bin/app
    test -x bazel-bin/app
    bazel run //:app
}
