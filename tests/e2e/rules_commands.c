/* init, trust, check and explain. */
#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(rules_commands);

Test(rules_commands, init_writes_a_trusted_file_and_never_overwrites)
{
    expect_status(sysgate("init"), 0);
    struct process *check = sysgate("check");
    expect_contains(check->out, "sysgate.ini");
    expect_text(check->err, "");

    write_file("sysgate.ini", "; mine\n");
    expect_status(sysgate("init"), 125);
    expect_text(read_file("sysgate.ini"), "; mine\n");
}

Test(rules_commands, a_project_file_counts_from_trust_until_revocation)
{
    write_file("sysgate.ini", "[allow]\nread = ~/outside\n");
    struct process *before = sysgate("explain", "read", "~/outside/file");
    expect_status(before, 2);
    expect_contains(before->err, "not trusted");

    expect_contains(sysgate("trust")->out, "read = ~/outside");
    expect_status(sysgate("explain", "read", "~/outside/file"), 0);
    expect_contains(sysgate("trust", "--list")->out, absolute("sysgate.ini"));

    write_file("sysgate.ini", "[allow]\nread = /\n");
    expect_status(sysgate("check"), 125);

    expect_json(sysgate("trust", "--revoke", "--json")->out, "revoked=true");
    expect_status(sysgate("explain", "read", "~/outside/file"), 2);
}

Test(rules_commands, a_file_with_an_error_is_not_trusted)
{
    write_file("sysgate.ini", "[deny]\nread = a[\n");
    struct process *trust = sysgate("trust");

    expect_status(trust, 125);
    expect_contains(trust->err, "sysgate.ini:2");
    expect_text(sysgate("trust", "--list")->out, "");
}

Test(rules_commands, check_fails_on_an_error_and_only_warns_of_a_useless_rule)
{
    struct process *wrong = sysgate("check", "--json", "--deny", "wirte=a");
    expect_status(wrong, 125);
    expect_json(wrong->out, "ok=false", "error=*did you mean 'write'*");

    struct process *useless = sysgate("check", "--allow", "read=a/b", "--deny", "read=a");
    expect_status(useless, 0);
    expect_contains(useless->err, "flags:1: warning");
}

Test(rules_commands, printed_rules_work_as_a_file)
{
    prepare("sysgate check --profile default > profile.ini && sysgate check --print > all.ini");

    for (const char *const *file = WORDS("profile.ini", "all.ini"); *file; file++) {
        expect_contains(sysgate("explain", "--base=none", "-r", *file, "read", "a/.env")->out,
                        "to: :masked");
        expect_status(sysgate("explain", "--base=none", "-r", *file, "read", ".env/bin/pip"), 0);
        expect_status(sysgate("explain", "--base=none", "-r", *file, "read", "~/outside"), 2);
    }
}

Test(rules_commands, limits_are_printed_with_their_lines)
{
    write_file("sysgate.ini", "[limits]\nask = 90 seconds\n");

    expect_contains(sysgate("check", "--print")->out, "\n[limits]\nask = 1m ");
    expect_contains(sysgate("trust")->out, "[limits]\nask = 1m30s ");
    expect_contains(sysgate("check", "--print")->out, "; sysgate.ini:2\n");
    expect_json(sysgate("check", "--print", "--json", "--limit", "ask=2h")->out, "limits.ask=2h");
}

Test(rules_commands, explain_names_the_rule_and_a_remedy_that_works)
{
    write_file(".env", SECRET);

    struct process *denied = sysgate("explain", "read", ".env");

    expect_status(denied, 1);
    expect_contains(denied->out, formatted("deny read %s\n  rule: default:", absolute(".env")));
    expect_contains(denied->out, "to permit it: --allow read=.env\n");
    expect_json(sysgate("explain", "--json", "--allow", "read=.env", "read", ".env")->out,
                "verdict=allow", "rule=flags:1", "text=*read = .env");
}

Test(rules_commands, explain_judges_the_real_file_and_the_names_on_the_way)
{
    prepare("ln -s ~/.ssh/id_ed25519 key && mkdir -p sub && ln -s ../plain sub/.env");

    expect_status(sysgate("explain", "read", "key"), 1);
    expect_status(sysgate("explain", "delete", "key"), 0);
    expect_contains(sysgate("explain", "read", "sub/.env")->out, "to: :masked");
    expect_status(sysgate("explain", "read", "sub/../plain"), 0);
}

Test(rules_commands, explain_makes_every_check_that_a_run_makes)
{
    write_script("script", formatted("#!%s/tool\n", folders.outside));

    expect_status(sysgate("explain", "--deny", "write=a", "delete", "a"), 1);
    expect_status(sysgate("explain", "exec", "./script"), 2);
    expect_status(sysgate("explain", "--deny", "exec=**/ld-*", "exec", "cat"), 1);
    expect_status(sysgate("explain", "--deny", "exec=**/cat", "command", "cat a"), 1);
    expect_status(sysgate("explain", "--ask", "command=git * push", "command", "git -C 'a b' push"),
                  2);
    expect_status(sysgate("explain", "--ask", "command=git * push", "command", "git", "log"), 0);
}

Test(rules_commands, explain_refuses_a_subject_that_it_cannot_read)
{
    prepare("ln -s loop loop");

    expect_status(sysgate("explain", "raed", "a"), 125);
    expect_status(sysgate("explain", "read", "loop"), 125);
    expect_status(sysgate("explain", "read", "a", "b"), 125);
    expect_status(sysgate("explain", "connect", "localhost:70000"), 125);
    expect_status(sysgate("explain", "listen", "3000"), 125);
    expect_status(sysgate("explain", "command", "echo 'a"), 125);
}

Test(rules_commands, a_rule_on_a_subcommand_looks_past_options)
{
    static const char *const caught[] = {"git push",
                                         "git -C x push origin",
                                         "git -c a=b --no-pager --git-dir=x push",
                                         "git --new-option x push",
                                         "npm --tag next publish",
                                         "tool -v --at x sub --force go"};
    static const char *const spared[] = {"git stash push",          "git commit -m push",
                                         "git -C push status",      "git --no-pager stash push",
                                         "git -C x log push",       "npm -s run publish",
                                         "git -C x push --dry-run", "git -C"};

    write_file("r",
               "[deny]\ncommand = git push\n  !git push --dry-run\n  npm publish\n  tool sub go\n");
    for (const char *const *name = WORDS("npm", "tool"); *name; name++)
        write_script(formatted("bin/%s", *name), "#!/bin/sh\n");
    setenv("PATH", formatted("%s:%s", absolute("bin"), getenv("PATH")), true);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        expect_status(sysgate("explain", "-r", "r", "command", caught[i]), 1);
    for (size_t i = 0; i < COUNT_OF(spared); i++)
        expect_status(sysgate("explain", "-r", "r", "command", spared[i]), 0);
    expect_contains(supervised("-r r", "git -C . push")->err, "denied command git -C . push (r:2");
}

Test(rules_commands, a_subcommand_is_suggested_and_allowed_past_harmless_options_only)
{
    static const char rules[] = "--default command=ask --allow command=sh --allow command=dash";

    expect_contains(supervised(rules, "git -C . version -h")->err, "--allow 'command=git version'");
    expect_status(
        shell("sysgate explain %s --allow 'command=git log' command 'git -C x log'", rules), 0);
    expect_status(
        shell("sysgate explain %s --allow 'command=git log' command 'git -c a=b log'", rules), 2);
}
