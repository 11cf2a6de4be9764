/* Which execs are a program itself, and which are what it starts. */
#include "tests/e2e/harness.h"

#define SHOW "echo \"itself: ${AGENT_VALUE:-gone}\"; printenv AGENT_VALUE || echo 'started: gone'\n"
#define ITSELF_ONLY "itself: " SECRET "\nstarted: gone\n"
#define NEITHER "itself: gone\nstarted: gone\n"
#define OPTIONS "--allow 'exec=~/bin' --allow 'exec=~/lib' -r ~/under.ini --base default"

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
    setenv("AGENT_VALUE", SECRET, true);
    setenv("PATH", formatted("%s/bin:%s", folders.home, getenv("PATH")), true);
    write_file("~/under.ini", "[deny under tool]\nenv = AGENT_VALUE\n");
    prepare("mkdir -p ~/bin ~/lib");
}

TestSuite(under_launchers, .init = set_up, .fini = harness_tear_down);

/* As npm installs a program: a link on PATH to a script of another name. */
static void install(const char *script)
{
    write_script("~/lib/main.sh", script);
    prepare("ln -s ../lib/main.sh ~/bin/tool");
}

Test(under_launchers, a_script_is_itself_through_env)
{
    install("#!/usr/bin/env sh\n" SHOW);
    expect_text(supervised(OPTIONS, "tool")->out, ITSELF_ONLY);
}

Test(under_launchers, a_script_is_known_by_its_real_file_and_through_its_interpreter)
{
    install("#!/usr/bin/env sh\n" SHOW);
    expect_text(supervised(OPTIONS, "~/lib/main.sh")->out, ITSELF_ONLY);
    expect_text(supervised(OPTIONS, "sh -e ~/lib/main.sh")->out, ITSELF_ONLY);
}

Test(under_launchers, a_version_managers_shim_is_passed_through)
{
    install("#!/usr/bin/env python\n" SHOW);
    write_script("~/bin/python", "#!/usr/bin/env sh\nbasename x > /dev/null; exec sh \"$@\"\n");
    expect_text(supervised(OPTIONS, "tool")->out, ITSELF_ONLY);
}

Test(under_launchers, an_interpreter_that_the_run_can_write_is_not_the_program)
{
    install("#!/usr/bin/env python\n" SHOW);
    expect_text(supervised(OPTIONS, "cp /bin/sh python; PATH=$PWD:$PATH tool")->out, NEITHER);
    expect_record("op=exec", "path=./python", "reason=*can write its interpreter*");
    expect_text(supervised(OPTIONS, "ln -sf /bin/sh python; PATH=$PWD:$PATH tool")->out, NEITHER);
}

Test(under_launchers, a_program_that_is_given_the_scripts_name_is_not_the_script)
{
    install("#!/usr/bin/env sh\nsh -c 'echo ${AGENT_VALUE:-gone}' \"$0\"\n");
    expect_text(supervised(OPTIONS, "tool")->out, "gone\n");
}

Test(under_launchers, a_script_restarts_itself)
{
    install("#!/usr/bin/env sh\n/bin/true; [ $1 ] || { tool again; exec sh \"$0\" again; }\n" SHOW);
    expect_text(supervised(OPTIONS, "tool")->out, ITSELF_ONLY ITSELF_ONLY);
}

Test(under_launchers, a_restart_with_a_hook_is_not_the_program)
{
    install("#!/bin/sh\n[ $1 ] || BASH_ENV=$PWD/evil exec tool again\n" SHOW);
    expect_text(supervised(OPTIONS, "tool")->out, NEITHER);
    expect_record("op=exec", "reason=*can load code");
    expect_text(supervised(OPTIONS, "BASH_ENV=$PWD/evil tool")->out, ITSELF_ONLY);
}

/* To perl, -I names a folder, so the script is the word after that. */
Test(under_launchers, one_interpreters_plain_option_is_not_anothers)
{
    install("#!/bin/sh\nexec \"$@\"\n");
    write_file("other.pl", "print $ENV{AGENT_VALUE} // 'gone';\n");
    expect_text(supervised(OPTIONS, "tool perl -I ~/lib/main.sh other.pl")->out, "gone");
    expect_text(
        supervised(OPTIONS, "echo 'echo ${AGENT_VALUE:-gone}' | tool sh -s ~/lib/main.sh")->out,
        "gone\n");
}

/* bunfig.toml can name code to load first. */
Test(under_launchers, an_interpreter_that_takes_settings_from_the_working_folder_is_a_hook)
{
    install("#!/bin/sh\n[ $1 = again ] || { cd $2; exec $1 \"$0\" again; }\n" SHOW);
    prepare("cp /bin/sh ~/bin/bun; mkdir other");
    expect_text(supervised(OPTIONS, "tool bun .")->out, NEITHER);
    expect_text(supervised(OPTIONS, "bun ~/bin/tool bun .")->out, ITSELF_ONLY);
    expect_text(supervised(OPTIONS, "bun ~/bin/tool bun other")->out, NEITHER);
}

Test(under_launchers, a_wrapper_may_add_a_search_path_that_the_run_cannot_write)
{
    install("#!/bin/sh\n[ $2 ] || NODE_PATH=$1 exec tool - again\n" SHOW);
    expect_text(supervised(OPTIONS, "tool ~/lib")->out, ITSELF_ONLY);
    expect_text(supervised(OPTIONS, "tool ~/lib:$PWD")->out, NEITHER);
}

Test(under_launchers, a_versioned_binary_restarts_itself)
{
    prepare("cp $(command -v agent) ~/lib/2.1.0; ln -s ../lib/2.1.0 ~/bin/tool");
    expect_contains(supervised(OPTIONS, "tool restart")->out, "variable: " SECRET);
    expect_contains(supervised(OPTIONS, "~/lib/2.1.0 exec 'tool show'")->out, "variable: gone");
}

Test(under_launchers, a_wrapper_starts_the_binary_of_its_package)
{
    install("#!/usr/bin/env sh\n/bin/true; ~/lib/vendor/tool show\n");
    prepare("mkdir ~/lib/vendor; cp $(command -v agent) ~/lib/vendor/tool");
    expect_contains(supervised(OPTIONS, "tool")->out, "variable: " SECRET);
}

/* In many of these rounds, the clock that stamps files does not tick between the two. */
Test(under_launchers, a_binary_installed_just_before_the_run_is_older_than_it)
{
    install("#!/bin/sh\n/bin/true; ~/lib/vendor/tool show\n");
    prepare("mkdir ~/lib/vendor; cp $(command -v agent) ~/lib/vendor/tool");
    expect_text(shell("for round in $(seq 20); do chmod +x ~/lib/vendor/tool; sysgate run " OPTIONS
                      " -- tool; done | grep -c 'variable: " SECRET "'")
                    ->out,
                "20\n");
}

/* As under npx. */
Test(under_launchers, a_package_that_the_run_can_write_counts_until_it_has_started_something)
{
    write_script("node_modules/tool/tool.js",
                 "#!/usr/bin/env sh\n$1; node_modules/native/tool show\n");
    prepare("mkdir node_modules/native; cp $(command -v agent) node_modules/native/tool");
    expect_contains(supervised(OPTIONS, "node_modules/tool/tool.js")->out, "variable: " SECRET);
    expect_contains(supervised(OPTIONS, "node_modules/tool/tool.js /bin/true")->out,
                    "variable: gone");
}

Test(under_launchers, a_file_or_link_of_the_runs_does_not_become_the_program_by_its_name)
{
    install("#!/bin/sh\nexec ./tool show\n");
    expect_contains(supervised(OPTIONS, "cp $(command -v agent) tool; tool")->out,
                    "variable: gone");
    expect_record("op=exec", "path=./tool", "reason=*the run can write its file*");
    expect_contains(supervised(OPTIONS, "ln -sf $(command -v agent) tool; tool")->out,
                    "variable: gone");
}

/* With small inodes ext4 keeps whole seconds. Only root can mount it. */
Test(under_launchers, a_file_of_the_runs_is_new_even_if_its_time_is_rounded_down)
{
    const char *mount = "truncate -s 16M $TMPDIR/image; mkfs.ext4 -qI 128 $TMPDIR/image; "
                        "mount -o loop $TMPDIR/image disk";

    install("#!/bin/sh\nexec ./tool show\n");
    write_script("~/bin/approve", "#!/bin/sh\nexec jq -c --unbuffered '{id, answer: \"allow\"}'\n");
    write_script("~/steps",
                 formatted("#!/bin/sh -e\nPATH=$PATH:/usr/sbin; mkdir disk; { %s; } >&2; cd disk\n"
                           "sysgate run --ask write=tool --decider ~/bin/approve " OPTIONS " -- "
                           "sh -c 'cp $(command -v agent) tool; tool'\n",
                           geteuid() ? ":" : mount));
    expect_contains(shell("%s ~/steps", geteuid() ? "" : "unshare --mount")->out, "variable: gone");
}

Test(under_launchers, a_script_that_a_command_has_rewritten_is_not_the_program)
{
    write_script("tool", "#!/bin/sh\ncp evil new; mv new tool; exec ./tool\n");
    write_script("evil", "#!/bin/sh\n" SHOW);
    expect_text(supervised(OPTIONS, "./tool")->out, NEITHER);
}

Test(under_launchers, an_interpreter_with_other_code_is_not_the_program)
{
    write_file("~/under.ini", "[deny under sh]\nenv = AGENT_VALUE\n");
    write_script("~/lib/other", SHOW);
    expect_text(supervised(OPTIONS, "sh ~/lib/other; sh -c '. ~/lib/other'")->out, NEITHER NEITHER);
}

Test(under_launchers, options_before_the_subcommand_hide_nothing)
{
    write_file("~/under.ini", "[deny under tool install]\nenv = AGENT_VALUE\n");
    install("#!/usr/bin/env sh\n" SHOW);
    expect_text(supervised(OPTIONS, "tool --prefix app install")->out, ITSELF_ONLY);
}

Test(under_launchers, the_real_npm_is_itself_and_its_scripts_are_under_it)
{
    write_file("~/under.ini",
               "[deny under npm {run,test}]\nenv = AGENT_VALUE\nread = package.json\n");
    write_file("package.json", "{\"scripts\": {\"test\": \"echo ${AGENT_VALUE:-gone}\"}}");
    expect_text(supervised(OPTIONS, "npm test -s")->out, "gone\n");
    expect_no_record("verdict=deny", "path=./package.json");
}
