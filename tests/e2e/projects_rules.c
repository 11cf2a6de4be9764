/* Which sysgate.ini holds where, and what an untrusted one can do. */
#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(projects_rules);

static void enter(const char *folder)
{
    expect_number(chdir(absolute(folder)), 0);
}

static void expect_denied_from_src(void)
{
    expect_status(shell("cd src && sysgate run -- sh -c 'echo x >> g && echo x >> f'"), 2);
    expect_text(read_file("src/f"), "");
    expect_contains(read_file("src/g"), "x");
}

Test(projects_rules, a_deny_holds_from_a_subfolder_trusted_or_not)
{
    write_file("sysgate.ini", "[deny]\nwrite = src/f\n");
    write_file("src/f", "");

    expect_denied_from_src();
    expect_record("path=./src/f", "verdict=deny", "rule=sysgate.ini:2");
    expect_contains(shell("cd src && sysgate explain write f")->out, "add \"write = !src/f\"");
    prepare("cd src && sysgate trust");
    expect_denied_from_src();
    expect_json(shell("cd src && sysgate check --json")->out, "project=~/project");

    expect_contains(shell("rm sysgate.ini && cd src && sysgate run -- true")->err, "is gone");
    expect_status(shell("cd src && sysgate trust --revoke && sysgate run -- true"), 0);
}

Test(projects_rules, every_sort_of_pattern_starts_at_the_file_and_flags_at_the_workspace)
{
    keep_ptrace();
    write_file("sysgate.ini",
               "include = team.ini\n[allow]\nread = data\nconnect = unix:run/s\n"
               "[rewrite]\npath = a \\[1\\]/old -> data/new\ncommand = tool -> bin/tool\n");
    write_file("team.ini", "[deny]\nread = */private\n");
    write_file("data/new", "new\n");
    write_script("bin/tool", "#!/bin/sh\n");
    prepare(
        "mkdir 'a [1]' && ln -s ~/outside link && printf '[allow]\\nread = link\\n' >> team.ini && "
        "sysgate trust");
    enter("a [1]");

    expect_status(sysgate("explain", "read", "../data/new"), 0);
    expect_status(sysgate("explain", "connect", formatted("unix:%s/run/s", folders.workspace)), 0);
    expect_status(sysgate("explain", "read", "private"), 1);
    expect_status(sysgate("explain", "--deny", "read=x", "read", "x"), 1);
    expect_status(sysgate("explain", "read", "~/outside/file"), 2);
    expect_contains(sysgate("check", "--print")->out,
                    formatted("-> %s/bin/tool", folders.workspace));
    expect_text(supervised("", "cat old")->out, "new\n");
}

Test(projects_rules, nothing_put_further_down_sheds_a_deny)
{
    static const char *const plants[] = {
        "git init -q src", "echo > src/sysgate.ini",
        "printf '[deny]\\nwrite = !f\\n[allow]\\nwrite = f\\n' > src/sysgate.ini", "chmod 1777 ."};

    write_file("sysgate.ini", "[deny]\nwrite = src/f\n");
    write_file("src/f", "");
    for (size_t i = 0; i < COUNT_OF(plants); i++) {
        prepare("%s", plants[i]);
        expect_denied_from_src();
    }
    prepare("sysgate trust");
    expect_denied_from_src();

    expect_contains(shell("cd src && sysgate trust")->err, "a project of its own");
    expect_status(shell("cd src && sysgate run -- sh -c 'echo x >> f'"), 0);
}

Test(projects_rules, a_run_makes_and_changes_no_rules_file)
{
    write_file("sysgate.ini", "[deny]\nread = a\n");
    write_file("other/sysgate.ini", "[deny]\nread = b\n");
    prepare("mkdir -p src/deep && cd src && sysgate run --allow write=~ -- sh -c '"
            "for f in ../sysgate.ini sysgate.ini deep/sysgate.ini ../other/sysgate.ini; do "
            "touch $f; echo > $f; done; rm ../sysgate.ini; true'");

    expect_text(read_file("sysgate.ini"), "[deny]\nread = a\n");
    expect_text(read_file("other/sysgate.ini"), "[deny]\nread = b\n");
    expect_true(!exists("src/sysgate.ini") && !exists("src/deep/sysgate.ini"));
}

Test(projects_rules, an_untrusted_file_widens_nothing)
{
    static const struct {
        const char *text, *question;
        int status;
    } cases[] = {
        {"[allow]\nread = ~/outside", "read ~/outside/file", 2},
        {"[deny]\nread = !~/.ssh", "read ~/.ssh/id_ed25519", 1},
        {"[deny]\nenv = !@credentials", "env API_TOKEN", 1},
        {"[ask]\nwrite = !.git/hooks", "write .git/hooks/pre-commit", 2},
        {"[ask]\nconnect = *", "--default connect=deny connect 192.0.2.1", 1},
        {"[ask]\nread = /", "--base none read ~/outside/file", 1},
        {"[default]\nread = allow", "read ~/outside/file", 2},
        {"[default]\nconnect = ask", "--base strict connect 192.0.2.1", 1},
        {"base = none", "env API_TOKEN", 1},
        {"base = fast", "read .env", 1},
        {"include = @claude-code", "read ~/.claude/.credentials.json", 1},
        {"include = wide.ini", "read ~/outside/file", 2},
        {"[rewrite]\npath = ~/outside/file -> a", "read ~/outside/file", 2},
        {"[deny\nread = a\n[allow]\nread = ~/outside", "read ~/outside/file", 2},
    };

    write_file("wide.ini", "[allow]\nread = /\n");
    write_file(".env", SECRET);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("sysgate.ini", cases[i].text);
        expect_status(shell("sysgate explain %s", cases[i].question), cases[i].status);
    }
    write_file("sysgate.ini", "[env]\nPLANTED = 1\n[limits]\ntime = none\nmemory = 2G\nask = 1h\n");
    expect_status(supervised("", "printenv PLANTED"), 1);
    expect_json(sysgate("check", "--print", "--json", "--base=strict")->out, "limits.time=5m",
                "limits.memory=1G", "limits.ask=1m");
}

Test(projects_rules, what_tightens_holds_untrusted_whatever_else_is_wrong)
{
    write_file("sysgate.ini",
               "include = team/more.ini\n[deny]\nread = a[\nnonsense\nread.quiet = *.pem\n"
               "read = !public.pem\n[ask]\ndelete = src\n[default]\nconnect = deny\n"
               "[limits]\ntime = 1m\n");
    write_file("team/more.ini", "[deny]\ncommand = git push\n");
    write_file("key.pem", SECRET);

    struct process *run = supervised("", "cat key.pem");
    expect_contains(run->err, "denied read ./key.pem");
    expect_contains(run->err,
                    "not trusted, so only what tightens holds, but for sysgate.ini:4 and 1");
    expect_status(sysgate("explain", "read", "public.pem"), 0);
    expect_status(sysgate("explain", "delete", "src/a"), 2);
    expect_status(sysgate("explain", "command", "git push"), 1);
    expect_status(sysgate("explain", "connect", "192.0.2.1"), 1);
    expect_json(sysgate("check", "--print", "--json")->out, "limits.time=1m");
    expect_json(sysgate("check", "--print", "--json", "--limit=time=1h")->out, "limits.time=1h");
}

Test(projects_rules, an_untrusted_file_reveals_nothing_and_hangs_nothing)
{
    static const char *const plants[] = {
        "mkfifo sysgate.ini",
        "ln -s /dev/zero sysgate.ini",
        "ln -s ~/.aws/credentials sysgate.ini",
        "ln -s .env sysgate.ini",
        "echo 'include = .env' > sysgate.ini",
        "echo 'include = pipe' > sysgate.ini",
        "echo 'include = /dev/stdin' > sysgate.ini",
        "echo 'include = sysgate.ini' > sysgate.ini",
        "echo 'include = ../private.ini' > sysgate.ini",
        "printf '[deny]\\nread = ${API_TOKEN}\\n' > sysgate.ini",
        "head -c 9999 /bin/sh > sysgate.ini",
    };

    setenv("API_TOKEN", SECRET, true);
    write_file(".env", SECRET "\n[" SECRET "]\n");
    write_file("~/private.ini", "[deny]\nread = " SECRET "\n");
    prepare("mkfifo pipe");
    for (size_t i = 0; i < COUNT_OF(plants); i++) {
        struct process *check = shell("rm -f sysgate.ini; %s; sysgate check --print", plants[i]);

        expect_status(check, 0);
        expect_contains(check->err, "not trusted");
        expect_lacks(formatted("%s%s", check->out, check->err), SECRET);
    }
    expect_contains(shell("truncate -s 100G sysgate.ini; sysgate run -- true")->err, "too large");
}

Test(projects_rules, nothing_starts_if_the_reader_of_an_untrusted_file_dies)
{
    static const char *const commands[] = {"run -- touch ran", "check", "explain read a", "mcp"};

    expect_status(shell("outer no-ppoll sysgate check"), 0);
    write_file("sysgate.ini", "[deny]\nread = a\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct process *failed = shell("outer no-ppoll sysgate %s < /dev/null", commands[i]);

        expect_status(failed, 125);
        expect_contains(failed->err, "not trusted, and the helper that reads it failed: it died");
    }
    expect_status(shell("test -e ran"), 1);
    prepare("sysgate trust");
    expect_status(shell("outer no-ppoll sysgate explain read a"), 1);
}

Test(projects_rules, the_reader_of_an_untrusted_file_leaves_nothing_to_the_run)
{
    static const char line[] = "exec env --ignore-signal=CHLD sysgate run -- sh -c 'ls "
                               "/proc/self/fd; echo ready; read _' 2>&-";
    const char *seen[2];

    for (int i = 0; i < 2; i++) {
        struct process *run = start(.line = line);

        wait_for_output(run, "ready");
        const char *children = shell("ps -o comm= --ppid %d", run->pid)->out;
        type_text(run, "\n");
        expect_status(finish(run), 0);
        seen[i] = formatted("%s%s", children, run->out);
        write_file("sysgate.ini", "[deny]\nread = a\n");
    }
    expect_text(seen[1], seen[0]);
    expect_contains(supervised("", "sysgate explain read a")->out, "sysgate.ini:2");
}

Test(projects_rules, trust_shows_what_has_changed)
{
    write_file("sysgate.ini", "include = team.ini\n[deny]\nread = a\n[env]\nKEY = one\n");
    write_file("team.ini", "[allow]\nread = ~/data\n");
    expect_lacks(sysgate("trust")->out, "last trusted");
    expect_contains(sysgate("trust")->out, "no line has changed");

    write_file("sysgate.ini", "include = team.ini\n[deny]\n; \x1b[2K\n[env]\nKEY = " SECRET "\n");
    write_file("team.ini", "[allow]\nread = ~/data\nread = /\n");
    const char *shown = sysgate("trust")->out;
    expect_contains(shown, "\n-read = a\n+; \\x1b[2K\n");
    expect_contains(shown, "\n-KEY = [masked]\n+KEY = [masked]\n");
    expect_contains(shown, "\n read = ~/data\n+read = /\n");
    expect_lacks(shown, SECRET);
    expect_text(shell("ls ~/.local/state/sysgate/trusted | wc -l")->out, "2\n");

    prepare("rm -r ~/.local/state/sysgate/trusted && echo >> team.ini");
    expect_contains(sysgate("trust")->out, "no copy was kept");
}
