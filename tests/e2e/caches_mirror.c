/* The project's side of a cache, as the tools see it that a variable sends there. */
#include "tests/e2e/caches.h"

SUITE(caches_mirror);

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

Test(caches_mirror, the_working_directory_has_a_path_that_a_raw_call_can_use)
{
    expect_run("",
               "mkdir $BUN_INSTALL_CACHE_DIR/own; cd $BUN_INSTALL_CACHE_DIR/own; touch f;"
               "call-static access $(/bin/pwd -P)/f 0 , access $(realpath f) 0",
               "0\n0\n");
}

Test(caches_mirror, a_package_that_a_tool_walks_is_a_folder_and_no_link)
{
    write_file("~/.cache/uv/archive-v0/lent/f", "");
    write_file("~/go/pkg/mod/example.com/lent@v1/f", "");
    expect_run(
        "",
        "mkdir $UV_CACHE_DIR/archive-v0/own $GOMODCACHE/example.com/own@v1; env -u LD_PRELOAD"
        " stat -c %F $UV_CACHE_DIR/archive-v0/lent $GOMODCACHE/example.com/lent@v1",
        "directory\ndirectory\n");
}

Test(caches_mirror, gos_index_is_not_linked_and_is_still_read_and_listed)
{
    write_file("~/.cache/go-build/01/" HASH "-a", "index\n");
    write_file("~/.cache/go-build/01/" HASH "-d", "data\n");

    expect_run("",
               "cd $GOCACHE; touch 01/own; cat 01/" HASH "-a; call-static access 01/" HASH "-d 0",
               "index\n0\n");
    expect_text(shell("cd ~/.cache/go-build/01; stat -c %%h *")->out, "1\n2\n");
    expect_run("", "ls $GOCACHE/01", HASH "-a\n" HASH "-d\nown\n");
}

Test(caches_mirror, pip_finds_a_cache_that_it_may_write_in_a_new_home)
{
    expect_run("", "test -d $PIP_CACHE_DIR -a -w $PIP_CACHE_DIR", "");
    expect_true(!exists("~/.cache"));
}

Test(caches_mirror, sqlite_asks_nothing_by_syncing_the_folder_of_cargos_journal)
{
    prepare("mkdir ~/.cargo");

    struct process *run = supervised(
        "", "python3 -c \"import sqlite3; "
            "sqlite3.connect('$HOME/.cargo/.global-cache').execute('create table t(a)')\"");
    expect_status(run, 0);
    expect_text(run->err, "");
    expect_text(shell("ls -A ~/.cargo")->out, "");
}

/* As libgit2 puts a ref in place. */
Test(caches_mirror, a_ref_in_a_cache_can_be_linked)
{
    expect_run("",
               "mkdir -p ~/.cargo/git; cd ~/.cargo/git; git init -q a; cd a/.git/refs; touch "
               "x.lock; ln x.lock x",
               "");
}

Test(caches_mirror, no_descriptor_shows_what_a_fresh_cache_hides)
{
    write_file("~/.gradle/daemon/9/registry.bin", SECRET);
    for (const char *const *use =
             WORDS("openat AT_FDCWD /proc/self/fd/3 O_RDONLY",
                   "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD taken AT_SYMLINK_FOLLOW",
                   "linkat %1 '' AT_FDCWD taken AT_EMPTY_PATH");
         *use; use++) {
        struct process *run = supervised(
            "", "call-static openat AT_FDCWD ~/.gradle/daemon/9/registry.bin O_PATH , %s", *use);

        expect_text(run->out, "3\nENOENT\n");
    }
    expect_run("",
               "not call-static chdir ~/.gradle/daemon/9 , openat AT_FDCWD /proc/self/cwd O_RDONLY",
               "0\nENOENT\n");

    prepare("sysgate run -- sh -c 'echo given > /dev/stdout' > ~/.gradle/daemon/log");
    expect_text(read_file("~/.gradle/daemon/log"), "given\n");
}

Test(caches_mirror, the_way_to_a_workspace_inside_a_fresh_cache_is_there)
{
    struct process *run =
        shell("mkdir -p $TMPDIR/phpstan/src; cd $TMPDIR/phpstan/src; touch ../other;"
              "sysgate run -- sh -ec 'mkdir -p $PWD/a/b; touch ../src/f; test ! -e ../other'");

    expect_status(run, 0);
    expect_text(run->err, "");
    prepare("cd $TMPDIR/phpstan/src; test -d a/b -a -f f");
}

Test(caches_mirror, no_link_on_the_way_to_a_cache_can_be_replaced)
{
    prepare("cd; mkdir -p disk/npm disk/yarn/berry; ln -s disk hop; ln -s hop/npm .npm;"
            "ln -s disk/yarn .yarn; ln -s disk other");
    for (const char *const *options = WORDS("--allow write=~", "--workspace ~"); *options;
         options++)
        expect_run(*options,
                   "cd; for link in .npm .yarn hop; do not unlink $link; not call rename $link x;"
                   "done > /dev/null; touch .npm/f .yarn/berry/f; unlink other; ln -s disk other",
                   "");
    expect_text(shell("find ~/disk -type f")->out, "");
}

Test(caches_mirror, a_run_cannot_make_its_project_part_of_the_one_around_it)
{
    prepare("git init -q; git init -q inner; mkdir inner/deep");
    expect_run("", "echo outer > $TMPDIR/made; chmod 600 $TMPDIR/made", "");
    prepare("cd inner; sysgate run -- mv .git gone");
    prepare("cd inner; sysgate run -- sh -c 'mkdir ~/.npm; echo inner > ~/.npm/f'");

    expect_run("", "not test -e ~/.npm/f", "");
    expect_text(shell("cd inner/deep; sysgate run -- cat ~/.npm/f $TMPDIR/made")->out, "inner\n");
}

Test(caches_mirror, node_modules_is_a_cache_in_every_temp_folder)
{
    for (const char *const *folder = WORDS("/tmp", "/var/tmp", "/dev/shm"); *folder; folder++)
        expect_contains(sysgate("explain", "write", formatted("%s/node_modules/a", *folder))->out,
                        "this project's own");
}
