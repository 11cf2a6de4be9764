/* The machine's and the user's rules files, SYSGATE_RULES, and the answers that add to a file. */
#include "tests/e2e/harness.h"

#define USER_RULES "~/.config/sysgate/rules.ini"

SUITE(projects_everywhere);
MOUNTING_SUITE(root_machine_rules);

/* Returns the option. */
static const char *answering(const char *scope)
{
    write_script(
        "~/decide",
        formatted("#!/bin/sh\nexec sed -u 's/,.*/,\"answer\":\"allow\",\"scope\":\"%s\"}/'\n",
                  scope));
    return "--decider ~/decide";
}

Test(projects_everywhere, each_command_reads_the_users_file_from_the_workspace)
{
    write_file(USER_RULES, "[deny]\nread = private\n[allow]\nread = ~/outside\n");
    write_file("src/private", SECRET);
    prepare("git init -q");
    install_shells();

    expect_text(shell("cd src && sysgate run -- cat private")->out, "");
    expect_record("verdict=deny", "rule=~/.config/sysgate/rules.ini:2");
    expect_text(shell("sysgate-sh -c 'cat ~/outside/file'")->out, SECRET);
    expect_lacks(sysgate("learn")->out, "read = ~/outside");
    expect_status(sysgate("explain", "read", "private"), 1);
    expect_status(shell("XDG_CONFIG_HOME=~/elsewhere sysgate explain read private"), 0);

    write_file(USER_RULES, "[deny]\nraed = private\n");
    for (const char *const *name = WORDS("run true", "observe true", "check", "learn", "mcp");
         *name; name++)
        expect_contains(shell("sysgate %s < /dev/null", *name)->err, "rules.ini:2: unknown kind");
    expect_status(shell("ln -sf missing " USER_RULES " && sysgate run true"), 125);
}

Test(projects_everywhere, no_run_makes_or_changes_the_users_file)
{
    static const char attempts[] =
        "ln -s $WORKSPACE ~/.config; mkdir ~/.config ~/.config/tool ~/.config/sysgate; "
        "echo > ~/.config/sysgate/rules.ini; mv ~/.config ~/moved; echo > dotfiles/rules.ini";

    prepare("rm -rf ~/.config");
    supervised("--allow write=~", attempts);
    expect_true(exists("~/.config/tool") && !exists("~/.config/sysgate") && !exists("~/moved"));
    shell("XDG_CONFIG_HOME=~/elsewhere sysgate observe -- sh -c '%s; mkdir -p ~/elsewhere/sysgate'",
          attempts);
    expect_true(!exists("~/.config/sysgate") && !exists("~/elsewhere/sysgate"));

    write_file("dotfiles/rules.ini", "; mine\n");
    prepare("mkdir ~/.config/sysgate && ln -s $PWD/dotfiles/rules.ini " USER_RULES);
    supervised("--allow write=~", attempts);
    expect_text(read_file(USER_RULES), "; mine\n");
}

Test(projects_everywhere, run_and_explain_heed_the_variable)
{
    write_file("~/more.ini", "[deny]\nread = private\n");
    write_file("private", SECRET);

    expect_status(shell("SYSGATE_RULES=~/more.ini sysgate run -- cat private"), 1);
    expect_status(shell("SYSGATE_RULES=/dev/null:$HOME/more.ini sysgate explain read private"), 1);
    expect_contains(shell("SYSGATE_RULES=~/gone sysgate run -- true")->err,
                    "SYSGATE_RULES: cannot read");
    expect_contains(shell("SYSGATE_BASE=strict sysgate run -- true")->err, "ignoring SYSGATE_BASE");
}

Test(projects_everywhere, everywhere_adds_to_the_users_file_and_names_one_thing)
{
    write_file("notes", "");
    expect_text(supervised(answering("everywhere"), "cat ~/outside/file")->out, SECRET);
    expect_record("path=~/outside/file", "scope=everywhere");
    expect_true(!exists("sysgate.ini"));
    expect_text(shell("mkdir ~/b && cd ~/b && sysgate run -- cat ~/outside/file")->out, SECRET);

    write_file(USER_RULES, "[ask]\ndelete = .\n");
    expect_status(supervised(answering("everywhere"), "rm notes"), 0);
    expect_text(read_file(USER_RULES), "[ask]\ndelete = .\ndelete = !~/project/notes\n");

    write_file("more", "");
    expect_contains(supervised(answering("always"), "rm more")->err, "holds for this run only");
}

Test(projects_everywhere, always_from_a_subfolder_adds_to_the_projects_file)
{
    write_file("sysgate.ini", "[ask]\ndelete = src\n");
    write_file("src/old", "");
    prepare("sysgate trust && cd src && sysgate run %s -- sh -c 'rm old; touch ../new'",
            answering("always"));

    expect_contains(read_file("sysgate.ini"), "delete = !src/old\n");
    expect_contains(read_file("sysgate.ini"), "write = new\n");
    expect_true(!exists("src/sysgate.ini"));
    expect_contains(sysgate("trust")->out, "no line has changed");
}

Test(projects_everywhere, always_writes_no_random_name)
{
    static const char work[] =
        "t=$(mktemp ~/outside/state.json.XXXXXX) && mv $t ~/outside/state.json";

    expect_status(supervised(answering("always"), "touch ~/outside/state.json.tmp.4711"), 0);
    expect_contains(read_file("sysgate.ini"), "write = ~/outside/state.json*\n");
    expect_status(supervised("", "%s", work), 0);
    expect_contains(supervised(answering("always"), "touch ~/outside/.Qg9VV6")->err,
                    "holds for this run only");
    expect_lacks(read_file("sysgate.ini"), "Qg9VV6");
}

Test(projects_everywhere, always_works_in_a_worktree_that_is_trusted_as_a_copy)
{
    write_file("sysgate.ini", "; shared\n");
    prepare("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm "
            "a && "
            "sysgate trust && git worktree add -q ~/linked && cd ~/linked && "
            "sysgate run %s -- cat ~/outside/file",
            answering("always"));

    expect_text(shell("cd ~/linked && sysgate run -- cat ~/outside/file")->out, SECRET);
    expect_text(read_file("sysgate.ini"), "; shared\n");
}

Test(projects_everywhere, rules_learned_from_no_base_keep_secrets_shut)
{
    static const char work[] = "sh -ec 'ls -R . > /dev/null; test -x /usr/bin/env; cat "
                               "~/outside/file; echo x > out; git status -s'";

    setenv("OPENAI_API_KEY", SECRET, true);
    write_file("sub/.env", "KEY=" SECRET "\n");
    prepare("git init -q && sysgate observe -- %s && sysgate learn --base none > ~/l.ini", work);

    struct process *run = shell("sysgate run -r ~/l.ini -- %s", work);
    expect_status(run, 0);
    expect_lacks(run->err, "denied");
    run = supervised("-r ~/l.ini --allow 'read=~'",
                     "echo began $OPENAI_API_KEY; cat sub/.env ~/.ssh/id_ed25519");
    expect_contains(run->out, "began\n");
    expect_lacks(run->out, SECRET);
    expect_text(supervised("-r ~/l.ini --allow env=OPENAI_API_KEY", "echo $OPENAI_API_KEY")->out,
                SECRET "\n");
}

Test(root_machine_rules, the_machines_file_comes_first_and_no_run_changes_it)
{
    require("root");
    prepare("mkdir ~/etc && cp /etc/passwd /etc/group /etc/ld.so.cache ~/etc");
    mount_bound("~/etc", "/etc");
    supervised("--allow write=/etc", "mkdir /etc/sysgate");
    expect_true(!exists("/etc/sysgate"));

    write_file("/etc/sysgate/rules.ini",
               "base = strict\n[deny]\nread = private\n[limits]\ntime = 1h\ncpu = 1h\nask = 1h\n");
    expect_json(sysgate("check", "--print", "--json")->out, "limits.time=1h", "limits.memory=1G");
    write_file(USER_RULES,
               "base = default\n[deny]\nread = !private\n[limits]\ncpu = 2h\nask = 2h\n");
    write_file("sysgate.ini", "[limits]\nask = 3h\n");
    prepare("sysgate trust");
    expect_json(sysgate("check", "--print", "--json")->out, "limits.time=1h", "limits.cpu=2h",
                "limits.ask=3h", "!limits.memory");
    expect_status(sysgate("explain", "--allow", "read=private", "read", "private"), 1);

    supervised("--allow write=/etc", "echo > /etc/sysgate/rules.ini; rm -r /etc/sysgate");
    expect_contains(read_file("/etc/sysgate/rules.ini"), "private");
}
