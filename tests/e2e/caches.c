/* A run sees the user's package caches, and what it writes there stays with its project. */
#include <unistd.h>

#include "tests/e2e/caches.h"
#include "tests/e2e/disks.h"
#include "tests/e2e/mcp.h"

SUITE(caches);
DISK_SUITE(caches_apart);

#define TOOL "~/.npm/_npx/1/node_modules/.bin/tool"
#define PLANT "echo 'touch ~/marker' > " TOOL

static void warm(const char *top)
{
    prepare("mkdir -p %s && cd %s && mkdir -p a/b/c empty && echo one > a/one && echo two > a/b/two"
            " && echo deep > a/b/c/deep && ln -s b/two a/link && find . -exec touch -hd 2020-01-01 "
            "{} +",
            top, top);
}

static void install_tool(void)
{
    write_script("~/.npm/_npx/1/node_modules/tool/cli", "#!/bin/sh\necho genuine\n");
    prepare("mkdir ~/.npm/_npx/1/node_modules/.bin && ln -s ../tool/cli " TOOL);
}

static void enter_other_project(void)
{
    prepare("mkdir -p ~/other");
    expect_number(chdir(absolute("~/other")), 0);
}

static struct process *in_other_project(const char *line)
{
    return shell("mkdir -p ~/other && cd ~/other && sysgate run -q -- sh -c '%s'", line);
}

Test(caches, a_planted_program_runs_only_in_the_project_that_planted_it)
{
    install_tool();
    expect_run("", "echo 'echo planted' > " TOOL "; " TOOL, "planted\n");
    expect_record("op=open", "path=~/.npm/_npx/1/node_modules/tool/cli", "access=write",
                  "verdict=allow");

    expect_run("", TOOL, "planted\n");
    expect_text(shell(TOOL)->out, "genuine\n");
    expect_text(in_other_project(TOOL)->out, "genuine\n");

    prepare(PLANT "; " TOOL);
    expect_true(exists("~/marker"));
}

Test(caches, the_shell_and_the_mcp_server_keep_to_the_same_files)
{
    install_tool();
    install_shells();
    prepare("sysgate-sh -c \"" PLANT "\"");
    mcp_open("");
    expect_json(mcp_call("run", "'command':'echo more >> " TOOL "; cat " TOOL "'"),
                TEXT("*marker?more*"));

    expect_text(shell(TOOL)->out, "genuine\n");
    expect_true(!exists("~/marker"));
}

static const char changes[] =
    "echo more >> a/one; : > a/b/two; chmod 600 a/b/c/deep; chmod 700 a/b/c; mkdir a/new;"
    "ln a/one a/new/hard; ln -s ../b/c a/new/soft; mkfifo fifo; mv a/b/c a/b/d; rmdir empty;"
    "not rmdir a/b 2>/dev/null; not mkdir a 2>/dev/null; not test -e empty; not test -e a/b/c/deep;"
    "mkdir a/b/c; ls a/b/c; mv a/b/d/deep a/new/soft/; cat a/link a/b/../b/c/deep; rm a/link;"
    "find . -mindepth 1 -printf '%p %y %m\\n' | sort; cat a/one; cp -a a copy; rm -r a; ls . copy";

/* A folder in the workspace shows what the kernel itself makes of the same changes. */
static void expect_changes_as_natively(const char *options, const char *real, const char *seen)
{
    warm(real);
    warm("plain");

    const char *before = survey_of(real);
    struct process *native = shell(STRICTLY "cd plain; %s", changes);
    expect_status(native, 0);
    expect_run(options, formatted("cd %s; %s", seen, changes), native->out);
    expect_text(survey_of(real), before);
}

Test(caches, every_kind_of_change_works_and_leaves_the_real_cache_alone)
{
    expect_changes_as_natively("", "~/.npm", "~/.npm");
}

Test(caches, so_it_does_by_the_variable_that_leads_a_tool)
{
    expect_changes_as_natively("", "~/go/pkg/mod", "$GOMODCACHE");
}

Test(caches, so_it_does_under_a_path_rewrite)
{
    keep_ptrace();
    expect_changes_as_natively("--include private-home --rewrite 'path=~/.npm -> ~/.npm'", "~/.npm",
                               "~/.npm");
}

Test(caches, so_it_does_under_fast)
{
    expect_changes_as_natively("--base fast --fast", "~/.npm", "~/.npm");
}

Test(caches, so_it_does_where_a_link_leads_to_the_cache)
{
    prepare("mkdir ~/disk && ln -s disk ~/.cache");
    expect_changes_as_natively("", "~/disk/pip", "~/.cache/pip");
}

Test(caches_apart, so_it_does_with_the_state_on_another_file_system)
{
    mount_disk("~/.local/state", "size=8m");
    expect_changes_as_natively("", "~/.npm", "~/.npm");
    prepare("rm -r plain");
    expect_changes_as_natively("", "~/.cache/uv", "$UV_CACHE_DIR");
}

Test(caches, no_descriptor_of_a_real_file_changes_it)
{
    warm("~/.npm");

    const char *before = survey_of("~/.npm");
    for (const char *const *change = WORDS(
             "fchmod %1 0777", "fchown %1 -1 -1", "utimensat %1 0 0 0", "fsetxattr %1 user.a b 1 0",
             "openat AT_FDCWD /proc/self/fd/3 O_WRONLY+O_TRUNC", "truncate /proc/self/fd/3 0",
             "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD taken AT_SYMLINK_FOLLOW , truncate taken 0");
         *change; change++) {
        expect_status(
            supervised("", "call-static openat AT_FDCWD ~/.npm/a/one O_RDONLY , %s", *change), 0);
        expect_text(survey_of("~/.npm"), before);
        prepare("rm -r ~/.local/state/sysgate/caches");
    }
    expect_text(shell("call listxattr ~/.npm/a/one buffer 100")->out, "0\n");

    expect_run(
        "",
        "call-static openat AT_FDCWD ~/.npm/a O_DIRECTORY , fchmod %1 0700 ,"
        " mkdirat %1 new 0755 , unlinkat %1 one 0 , renameat %1 b %1 c > /dev/null; ls ~/.npm/a",
        "c\nlink\nnew\n");
    expect_text(survey_of("~/.npm"), before);
}

Test(caches, every_cache_of_the_default_profile_is_kept_apart)
{
    const char *all =
        "~/.npm ~/.cache/pip ~/.cache/uv ~/.cache/yarn ~/.cache/pnpm ~/.cache/node-gyp"
        " ~/.cache/go-build ~/.cache/ccache ~/.cache/sccache ~/.cache/fontconfig"
        " ~/.cargo/registry ~/.cargo/git ~/go/pkg/mod ~/go/pkg/sumdb ~/.m2/repository"
        " ~/.config/go/telemetry ~/.gradle/caches ~/.bun/install/cache"
        " ~/.local/share/pnpm/store ~/.yarn/berry ~/.cache/node/corepack";

    expect_run("", formatted("for c in %s; do mkdir -p $c; echo x > $c/f; test -f $c/f; done", all),
               "");
    expect_run("", formatted("for c in %s; do test -f $c/f; cat $c/f; done | uniq", all), "x\n");
    expect_text(shell("ls -d %s", all)->out, "");
}

Test(caches, a_cache_that_its_variable_has_moved_is_kept_apart_too)
{
    for (const char *const *name =
             WORDS("npm_config_cache", "PIP_CACHE_DIR", "YARN_CACHE_FOLDER", "GOCACHE",
                   "GOMODCACHE", "UV_CACHE_DIR", "CCACHE_DIR", "SCCACHE_DIR");
         *name; name++) {
        const char *moved = formatted("%s/%s", folders.temporary, *name);

        write_file(formatted("%s/f", moved), "real\n");
        setenv(*name, moved, true);
        expect_run("", formatted("echo own >> $%s/f; cat %s/f", *name, moved), "real\nown\n");
        expect_text(read_file(formatted("%s/f", moved)), "real\n");
    }
}

Test(caches, a_tool_that_was_sent_elsewhere_stays_there)
{
    setenv("GOCACHE", "off", true);
    setenv("UV_CACHE_DIR", absolute("own"), true);
    write_file("~/.config/go/env", "GOMODCACHE=/elsewhere\n");

    expect_run("", "echo $GOCACHE ${GOMODCACHE-unset}; mkdir $UV_CACHE_DIR", "off unset\n");
    expect_true(exists("own"));
}

Test(caches, what_the_real_cache_gains_or_changes_later_is_seen)
{
    for (const char *const *top = WORDS("~/.npm", "~/.cache/go-build"); *top; top++) {
        warm(*top);
        expect_run(
            "", formatted("cd %s; echo own > a/own; echo own > a/one; ls a > /dev/null", *top), "");
        prepare(
            "cd %s/a; mkdir later; echo new | tee later/f one b/next > /dev/null; mv b/next b/two",
            *top);
        expect_run("", formatted("cd %s/a; stat -c %%s one; cat later/f one b/two own; ls", *top),
                   "4\nnew\nnew\nnew\nown\nb\nlater\nlink\none\nown\n");
    }
}

Test(caches, a_program_with_no_c_library_sees_both_layers_by_its_variable)
{
    warm("~/go/pkg/mod");
    expect_run("", "echo own > $GOMODCACHE/a/own", "");
    prepare("mkdir ~/go/pkg/mod/a/later");

    expect_run("",
               "cd $GOMODCACHE; call-static openat AT_FDCWD a/one 0 , access a/own 0 ,"
               " access a/b/c/deep 0 , access a/later 0",
               "3\n0\n0\n0\n");
}

Test(caches, symlinks_lead_from_either_layer_to_the_other)
{
    warm("~/.npm");
    prepare("ln -s ../own/f ~/.npm/a/to_own");
    expect_run(
        "",
        "cd ~/.npm; mkdir own; echo own > own/f; ln -s ~/.npm/own absolute; ln -s a/b relative;"
        "stat -L -c %s a/to_own absolute/f relative/c/deep; cat a/to_own absolute/f "
        "relative/c/deep",
        "4\n4\n5\nown\nown\ndeep\n");
}

Test(caches, a_new_project_in_an_old_ones_place_starts_afresh)
{
    expect_status(in_other_project("mkdir ~/.npm; echo planted > ~/.npm/f"), 0);
    prepare("rmdir ~/other");
    expect_status(in_other_project("cat ~/.npm/f"), 1);
}

Test(caches, a_removal_lasts_until_the_projects_runs_have_ended)
{
    warm("~/.npm");
    expect_run("", "rm -r ~/.npm; not test -e ~/.npm/a/one; mkdir ~/.npm; ls ~/.npm", "");
    expect_run("", "cat ~/.npm/a/b/two", "two\n");
}

Test(caches, the_first_run_takes_nothing_from_the_real_cache_that_it_does_not_use)
{
    warm("~/.npm");
    warm("~/.cache/go-build");
    expect_run("", "cat ~/.npm/a/one $GOCACHE/a/one; echo own > ~/.npm/a/own", "one\none\n");
    expect_text(shell("find ~/.local/state/sysgate/caches/*/files -type f -printf '%%f\\n'")->out,
                "own\n");
}

Test(caches, two_runs_at_once_share_the_projects_files)
{
    prepare("for i in $(seq 40); do mkdir -p ~/.cache/uv/$i; echo real > ~/.cache/uv/$i/f; done");

    const char *line =
        "exec sysgate run -- sh -ec 'for i in $(seq 40); do echo own >> $UV_CACHE_DIR/$i/f; done'";
    struct process *first = start(.line = line), *second = start(.line = line);
    expect_status(finish(first), 0);
    expect_status(finish(second), 0);
    expect_run("", "cat ~/.cache/uv/*/f | sort | uniq -c | tr -s ' '", " 80 own\n 40 real\n");
}

Test(caches, a_program_of_the_projects_own_starts_with_no_ptrace)
{
    wrap_sysgate("outer no-ptrace");
    expect_run(
        "",
        "mkdir -p ~/.npm/_npx/bin; cp /bin/echo ~/.npm/_npx/bin/say; PATH=$PATH:~/.npm/_npx/bin;"
        "say one; env say two; cd ~/.npm/_npx/bin; ./say three; realpath say",
        formatted("one\ntwo\nthree\n%s\n", absolute("~/.npm/_npx/bin/say")));
}

Test(caches, another_projects_files_cannot_be_reached)
{
    expect_run("", "mkdir ~/.npm; echo own > ~/.npm/f", "");

    const char *file = shell("find ~/.local/state/sysgate/caches -name f | tr -d '\\n'")->out;
    expect_run("", formatted("cat %s", file), "own\n");
    expect_status(in_other_project(formatted("cat %s", file)), 1);
    expect_status(in_other_project(formatted("echo planted > %s", file)), 2);
    expect_status(in_other_project(formatted("ln %s taken", file)), 1);
    expect_status(supervised("", "cd $GOCACHE/..; mkdir planted"), 1);
}

Test(caches, runs_in_one_repository_share_its_files)
{
    prepare("mkdir -p .git deep/down");
    expect_run("", "mkdir ~/.npm; echo own > ~/.npm/f", "");
    expect_text(shell("cd deep/down && sysgate run -- cat ~/.npm/f")->out, "own\n");
}

Test(caches, rules_go_by_the_real_caches_path_however_it_is_reached)
{
    warm("~/go/pkg/mod");
    expect_status(supervised("--deny read=~/go/pkg/mod/a", "cat $GOMODCACHE/a/one"), 1);
    expect_record("op=open", "path=~/go/pkg/mod/a/one", "verdict=deny");
    expect_status(supervised("", "mkdir -p $GOMODCACHE/golang.org/toolchain@1"), 1);
    expect_status(
        supervised("", "ln -s ~/.ssh ~/go/pkg/mod/keys && cat ~/go/pkg/mod/keys/id_ed25519"), 1);
    expect_status(supervised("", "echo x > $GOMODCACHE/a/../../../../outside/file"), 2);
}

Test(caches, an_allow_that_names_a_cache_or_a_part_of_one_gives_the_real_thing)
{
    expect_run("--allow write=~/.npm", "mkdir ~/.npm; echo x > ~/.npm/f", "");
    expect_true(exists("~/.npm/f"));

    expect_run(
        "--allow write=~/.m2/repository/com/me",
        "cd ~/.m2/repository; mkdir -p com/other com/me; touch com/me/f com/other/f; ls com/*/f",
        "com/me/f\ncom/other/f\n");
    expect_text(shell("cd ~/.m2/repository; ls com/*/f")->out, "com/me/f\n");
}

Test(caches, a_wider_allow_does_not_and_the_cache_cannot_be_moved_from_under_the_rule)
{
    warm("~/.cargo/registry");

    const char *before = survey_of("~/.cargo/registry");
    expect_run("--allow write=~", "echo x > ~/.cargo/registry/a/one", "");
    expect_status(supervised("--allow write=~", "ln -s project ~/.m2"), 1);
    expect_status(supervised("--allow write=~", "mkdir -p made/repository; call rename made ~/.m2"),
                  1);
    expect_status(supervised("--allow write=~", "call rename ~/.cargo ~/moved"), 1);
    expect_text(survey_of("~/.cargo/registry"), before);
}

Test(caches, a_workspace_inside_a_cache_is_itself)
{
    warm("~/.cargo/registry");
    prepare("cd ~/.cargo/registry/a/b && sysgate run -- sh -c 'echo x > two; echo x > ../one'");
    expect_text(shell("cd ~/.cargo/registry/a; cat b/two one")->out, "x\none\n");
}

Test(caches, read_only_bases_see_the_projects_files_and_change_none)
{
    keep_ptrace();
    warm("~/.npm");
    expect_run("", "echo own > ~/.npm/a/own", "");
    for (const char *const *base = WORDS("--base readonly", "--base strict"); *base; base++)
        expect_run(formatted("%s --rewrite 'path=~ -> ~'", *base),
                   "cd ~/.npm/a; test -f own; cat own one; not touch new; not rm own",
                   "own\none\n");
    expect_run("--include private-home", "not test -e ~/.npm; echo ${GOCACHE-unset}", "unset\n");
}

Test(caches, the_list_of_gradles_daemons_is_not_lent)
{
    write_file("~/.gradle/daemon/9/registry.bin", SECRET);
    expect_run("",
               "not test -e ~/.gradle/daemon/9; not cat ~/.gradle/daemon/9/registry.bin;"
               "mkdir -p ~/.gradle/daemon/9; ls ~/.gradle/daemon/9",
               "");
}

Test(caches, observe_changes_nothing)
{
    expect_text(shell("sysgate observe -- sh -c 'mkdir ~/.npm; echo ${GOCACHE-unset}'")->out,
                "unset\n");
    expect_true(exists("~/.npm"));
    expect_true(!exists("~/.local/state/sysgate/caches"));
}

Test(caches, explain_agrees_with_the_run)
{
    expect_contains(sysgate("explain", "write", absolute("~/.npm/f"))->out, "this project's own");
    expect_lacks(shell("sysgate explain --allow write=~/.npm write ~/.npm/f")->out,
                 "this project's own");

    const char *path = supervised("", "printf %%s $GOCACHE/f; echo > $GOCACHE/f")->out;
    expect_status(sysgate("explain", "write", path), 0);
    enter_other_project();
    expect_status(sysgate("explain", "read", path), 1);
}

Test(caches, undo_puts_nothing_into_a_real_cache)
{
    warm("~/.npm");
    write_file("mine", "mine\n");

    const char *before = survey_of("~/.npm");
    expect_run("", "echo x > ~/.npm/a/new; mv ~/.npm/a/new ~/.npm/a/one .; mv mine ~/.npm/a", "");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(shell("ls; cat mine")->out, "mine\nmine\n");
    expect_text(survey_of("~/.npm"), before);
}

Test(caches, with_nowhere_to_keep_them_writes_fail_and_reads_go_on)
{
    warm("~/.npm");
    write_file("~/.local/state/sysgate/caches", "in the way");

    const char *before = survey_of("~/.npm");
    struct process *run = supervised("", "cd ~/.npm/a; cat one; echo x > one; mkdir new; rm link");
    expect_text(run->out, "one\n");
    expect_contains(run->err, "package caches cannot be written");
    expect_text(survey_of("~/.npm"), before);
}

Test(caches, gc_removes_those_of_projects_that_are_old_gone_or_too_large_but_none_in_use)
{
    warm("~/.npm");

    const char *before = survey_of("~/.npm");
    expect_status(in_other_project("ls ~/.npm/a; echo own > ~/.npm/a/own; ls ~/.npm/a"), 0);
    expect_run("", "echo own > ~/.npm/a/own", "");
    expect_lacks(sysgate("gc")->out, "caches");
    prepare("rmdir ~/other");
    expect_json(sysgate("gc", "--json")->out, "removed.0.project=~/other",
                "removed.0.reason=orphaned", "!removed.1");

    struct process *live =
        start(.line = "exec sysgate run -- sh -c 'echo ready; cat; cat ~/.npm/a/own'");
    wait_for_output(live, "ready");
    expect_lacks(sysgate("gc", "--older-than", "0")->out, "caches");
    expect_text(finish(live)->out, "ready\nown\n");

    expect_contains(sysgate("gc", "--max-size", "1K", "--dry-run")->out,
                    "would remove the package caches of");
    prepare("touch -d '31 days ago' ~/.local/state/sysgate/caches/*/project");
    expect_contains(sysgate("gc")->out,
                    formatted("removed the package caches of %s", folders.workspace));
    expect_text(shell("ls ~/.local/state/sysgate/caches")->out, "");
    expect_text(survey_of("~/.npm"), before);
}

Test(caches, files_that_are_guarded_elsewhere_go_to_the_projects_copy_like_any_other)
{
    prepare("git init -q --bare ~/.cargo/git/db/old; mkdir -p ~/.npm");

    const char *before = survey_of("~/.cargo ~/.npm");
    expect_run(
        "",
        "cd ~/.cargo/git/db; git -C old config core.pager less; git init -q new;"
        "git -C new config core.pager more; echo x > new/.git/hooks/pre-commit; mv new moved;"
        "echo x > ~/.npm/.envrc; git -C old config core.pager; git -C moved config core.pager;"
        "cat ~/.npm/.envrc; cd $WORKSPACE; echo held > .envrc; not call rename .envrc ~/.npm/f >&2",
        "less\nmore\nx\n");
    expect_text(survey_of("~/.cargo ~/.npm"), before);
}

Test(caches, nothing_that_a_run_leaves_outside_leads_to_the_projects_files)
{
    expect_run(
        "",
        "mkdir -p $GOCACHE/.git/modules/m sub; ln -s $GOCACHE $GOCACHE/inside; ln -s ~/.npm fine;"
        "not ln -s $GOCACHE a; not ln -s ${GOCACHE#*/caches/} b; not ln -P $GOCACHE/inside c;"
        "echo gitdir: $GOCACHE/.git/modules/m > sub/.git;"
        "mkdir -p venv; echo home = $GOCACHE > venv/pyvenv.cfg",
        "");
    expect_text(shell("find . ! -type d")->out, "./fine\n");
}
