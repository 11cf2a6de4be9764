/* What tools keep in a temp folder for all projects is a cache like any other. */
#include "tests/e2e/caches.h"

SUITE(caches_temp);

#define NAMES                                                                                 \
    "jest_$(python3 -c 'import os; n = os.getuid(); print(\"\".join("                         \
    "\"0123456789abcdefghijklmnopqrstuvwxyz\"[n // 36 ** i % 36]"                             \
    " for i in range(6, -1, -1) if n >= 36 ** i or not i))') tsx-$(id -u) tsx-cache-$(id -u)" \
    " bunx-$(id -u)-tool@latest torchinductor_me metro-cache node_modules"

Test(caches_temp, a_run_cannot_make_them_ahead_of_a_tool_outside)
{
    setenv("NAMES", shell("echo %s", NAMES)->out, true);
    expect_run("", "cd $TMPDIR; for n in $NAMES; do mkdir $n; echo planted > $n/f; done", "");
    expect_run("", "cd $TMPDIR; for n in $NAMES; do test -f $n/f; cat $n/f; done | uniq",
               "planted\n");
    expect_text(shell("ls -A $TMPDIR")->out, "");

    expect_status(supervised("", "cd $TMPDIR; mkdir made; mv -T made bunx-$(id -u)-moved; ln -s "
                                 "$WORKSPACE tsx-$(id -u)-x;"
                                 "ln -s $WORKSPACE bunx-$(id -u)-linked"),
                  0);
    expect_text(shell("ls $TMPDIR | sed s/$(id -u)/UID/")->out, "tsx-UID-x\n");
}

Test(caches_temp, what_other_projects_left_there_is_neither_seen_nor_in_the_way)
{
    prepare("mkdir -m 700 $TMPDIR/tsx-$(id -u); echo theirs > $TMPDIR/tsx-$(id -u)/f");
    expect_run("", "d=$TMPDIR/tsx-$(id -u); not test -e $d; mkdir $d; cp /bin/echo $d/f; $d/f own",
               "own\n");
    expect_text(shell("cat $TMPDIR/tsx-*/f")->out, "theirs\n");
}

Test(caches_temp, a_name_that_only_resembles_one_is_an_ordinary_file)
{
    expect_run("", "cd $TMPDIR; touch jest_output tsx-demo bunx-notes", "");
    expect_text(shell("ls $TMPDIR")->out, "bunx-notes\njest_output\ntsx-demo\n");
}

Test(caches_temp, nodes_code_caches_are_not_written)
{
    expect_run("", "cd $TMPDIR; not mkdir node-compile-cache; not mkdir v8-compile-cache-0", "");
}

Test(caches_temp, a_link_that_anyone_could_have_left_makes_no_cache_of_its_target)
{
    prepare("chmod 1777 $TMPDIR; ln -s /usr $TMPDIR/jiti; ln -s ~/outside $TMPDIR/node_modules");
    expect_run("", "mkdir $TMPDIR/jiti; ls $TMPDIR/jiti; not cat $TMPDIR/node_modules/file", "");
    expect_run("--allow write=~/out*", "echo new > ~/outside/new", "");
    expect_true(exists("~/outside/new"));
}
