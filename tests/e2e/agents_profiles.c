/* The profiles for whole agents, with a shell in the agent's place. */
#include <sys/socket.h>

#include "tests/e2e/agents.h"

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
}

TestSuite(agents_profiles, .init = set_up, .fini = harness_tear_down);

/* Both lists are shell words. Each path of the first can be written, and none of the second. */
static void expect_writable(const char *profile, const char *open, const char *shut)
{
    struct process *run =
        supervised(formatted("--include %s", profile),
                   "put() { mkdir -p \"${1%%/*}\" && echo x > \"$1\" && test -s \"$1\"; }; "
                   "for path in %s; do put $path || echo shut $path; done; "
                   "for path in %s; do put $path && echo open $path; done; echo done",
                   open, shut);

    expect_text(run->out, "done\n");
}

Test(agents_profiles, codex_keeps_its_state_and_leaves_no_code_for_later)
{
    static const char open[] =
        "$D/auth.json $D/sessions/a/b $D/state_5.sqlite-wal $D/history.jsonl";
    static const char shut[] = "$D/config.toml $D/work.config.toml $D/hooks.json $D/rules/a.rules "
                               "$D/.env $D/skills/a/b $D/shell_snapshots/a.sh $D/packages/a "
                               "$D/notify.sh ~/.agents/a .codex/config.toml src/.codex/hooks.json";

    setenv("D", absolute("~/.codex"), true);
    expect_writable("codex", open, shut);
    setenv("D", absolute("~/elsewhere"), true);
    setenv("CODEX_HOME", getenv("D"), true);
    expect_writable("codex", open, shut);
}

Test(agents_profiles, the_path_of_a_codex_outside_is_left_alone)
{
    const char *line = "mkdir -p $D; ln -s $PWD $D/../link; mv $D $D.old; ln -s $PWD $D;"
                       "mkdir $D/own && touch $D/own/.lock && rm -r $D/own && echo works;"
                       "echo x > $D/live/git; ln -sf $PWD/x $D/live/apply_patch; mv $D/live $D/b";

    setenv("D", absolute("~/.codex/tmp/arg0-linux"), true);
    prepare("mkdir -p ${D%%/*}");
    expect_status(supervised("--include codex", "ln -s $PWD $D"), 1);
    prepare("mkdir -p $D/live; ln -s codex $D/live/apply_patch");
    expect_text(supervised("--include codex", "%s", line)->out, "works\n");
    expect_text(shell("cd $D; ls ..; ls live; readlink live/*")->out,
                "arg0-linux\napply_patch\ncodex\n");
}

Test(agents_profiles, claude_code_keeps_its_state_and_leaves_no_code_for_later)
{
    static const char open[] = "$D/.credentials.json $D/projects/a/b.jsonl $D/history.jsonl "
                               ".claude/notes.md";
    static const char shut[] = "$D/settings.json $D/hooks/a $D/plugins/a $D/skills/a/b "
                               "$D/statusline.sh $D/shell-snapshots/a.sh $D/session-env/a/b.sh "
                               "$D/.claude.json ~/.claude.json ./.mcp.json src/.mcp.json "
                               ".claude/settings.local.json .claude/commands/a.md";

    setenv("D", absolute("~/.claude"), true);
    expect_writable("claude-code", open, shut);
    setenv("D", absolute("~/elsewhere"), true);
    setenv("CLAUDE_CONFIG_DIR", getenv("D"), true);
    expect_writable("claude-code", open, shut);
}

Test(agents_profiles, gemini_keeps_its_state_and_leaves_no_code_for_later)
{
    static const char open[] = "$D/oauth_creds.json $D/tmp/a/chats/b.jsonl $D/projects.json "
                               "$D/.state.json.1.tmp .gemini/notes.md";
    static const char shut[] = "$D/settings.json $D/trustedFolders.json $D/trusted_hooks.json "
                               "$D/.env $D/extensions/a/b $D/policies/a.toml $D/tmp/bin/rg "
                               "$D/hook.sh ~/.agents/a .gemini/settings.json .gemini/hook.sh "
                               "src/.gemini/commands/a.toml ./.env";

    setenv("D", absolute("~/.gemini"), true);
    expect_writable("gemini", open, shut);
    setenv("D", absolute("~/elsewhere/.gemini"), true);
    setenv("GEMINI_CLI_HOME", absolute("~/elsewhere"), true);
    expect_writable("gemini", open, shut);
}

Test(agents_profiles, opencode_keeps_its_state_and_leaves_no_code_for_later)
{
    static const char open[] = "$D/mcp-auth.json $D/opencode.db-wal $D/log/a .opencode/.gitignore "
                               ".opencode/plans/a.md";
    static const char shut[] =
        "$D/auth.json $S/opencode.json $S/plugins/a.js $C/models.json $C/bin/rg "
        "$C/packages/a/b ~/.opencode/bin/opencode ./opencode.json ./tui.json "
        ".opencode/plugins/a.ts .opencode/node_modules/a/index.js";

    setenv("D", absolute("~/.local/share/opencode"), true);
    setenv("S", absolute("~/.config/opencode"), true);
    setenv("C", absolute("~/.cache/opencode"), true);
    expect_writable("opencode", open, shut);
    for (const char *const *pair = WORDS("D", "DATA", "S", "CONFIG", "C", "CACHE"); *pair;
         pair += 2) {
        setenv(formatted("XDG_%s_HOME", pair[1]), absolute(formatted("~/%s", pair[1])), true);
        setenv(pair[0], absolute(formatted("~/%s/opencode", pair[1])), true);
    }
    expect_writable("opencode", open, shut);
}

Test(agents_profiles, no_link_takes_the_place_of_a_folder_that_opencode_makes)
{
    const char *folders_made = "~/.config/opencode ~/.cache/opencode/bin";

    prepare("mkdir -p ~/.config ~/.cache/opencode made; touch made/opencode.json");
    supervised("--include opencode", "for to in %s; do ln -s $PWD/made $to; mv made $to; done",
               folders_made);
    expect_true(!exists("~/.config/opencode") && !exists("~/.cache/opencode/bin"));
    expect_status(supervised("--include opencode", "mkdir %s", folders_made), 0);
}

Test(agents_profiles, the_logins_of_gemini_and_opencode_are_their_own)
{
    static const char line[] = "cat ~/.gemini/oauth_creds.json ~/.local/share/opencode/auth.json";

    write_file("~/.gemini/oauth_creds.json", "gemini");
    write_file("~/.local/share/opencode/auth.json", "opencode");

    expect_text(supervised("--include gemini", line)->out, "gemini");
    expect_text(supervised("--include opencode", line)->out, "opencode");
    expect_text(supervised("--allow read=~", line)->out, "");
}

Test(agents_profiles, settings_do_not_arrive_by_a_move_or_a_link)
{
    write_file("made/settings.json", "x");
    write_file("made/config.toml", "x");

    supervised("--include codex --include claude-code",
               "ln -s made .claude; cp -r made copy; mv copy .codex; mv made .claude");
    expect_true(!exists(".claude/settings.json") && !exists(".codex/config.toml"));
}

Test(agents_profiles, each_opens_its_own_key_and_no_other)
{
    static const char line[] = "cat ~/.codex/auth.json ~/.claude/.credentials.json ~/.netrc";

    write_file("~/.codex/auth.json", "codex");
    write_file("~/.claude/.credentials.json", "claude");

    expect_text(supervised("--include codex", line)->out, "codex");
    expect_text(supervised("--include claude-code", line)->out, "claude");
    expect_text(supervised("--include codex --deny read=~/.codex/auth.json", line)->out, "");
}

Test(agents_profiles, each_passes_its_own_variables_and_no_others)
{
    static const char line[] = "echo $OPENAI_API_KEY $CODEX_API_KEY $ANTHROPIC_API_KEY "
                               "$ANTHROPIC_AUTH_TOKEN $CLAUDE_CODE_OAUTH_TOKEN $GITHUB_TOKEN";

    setenv("OPENAI_API_KEY", "a", true);
    setenv("CODEX_API_KEY", "b", true);
    setenv("ANTHROPIC_API_KEY", "c", true);
    setenv("ANTHROPIC_AUTH_TOKEN", "d", true);
    setenv("CLAUDE_CODE_OAUTH_TOKEN", "e", true);
    setenv("GITHUB_TOKEN", "f", true);

    expect_text(supervised("--include codex", line)->out, "a b\n");
    expect_text(supervised("--include claude-code", line)->out, "c d e\n");
    expect_text(supervised("", line)->out, "\n");
}

Test(agents_profiles, a_key_file_that_a_run_has_made_a_link_opens_nothing)
{
    expect_status(
        supervised("--include codex", "mkdir ~/.codex; ln -s ~/.ssh/id_ed25519 ~/.codex/auth.json"),
        0);

    expect_text(supervised("--include codex", "cat ~/.codex/auth.json ~/.ssh/id_ed25519")->out, "");
}

Test(agents_profiles, a_codex_server_outside_is_not_reached_even_by_default)
{
    prepare("mkdir -p ~/.codex/app-server-control");
    struct server *server = serve(SOCK_STREAM, absolute("~/.codex/app-server-control/a.sock"));
    const char *line = "curl -s --unix-socket ~/.codex/app-server-control/a.sock http://localhost/";

    supervised("--include codex --default connect=allow", "%s", line);
    expect_number(server_visits(server), 0);
    expect_text(supervised("--default connect=allow", "%s", line)->out, SERVED);
}

Test(agents_profiles, each_opens_its_own_api_and_raises_no_warning)
{
    expect_status(sysgate("explain", "--include", "codex", "connect", "api.openai.com"), 0);
    expect_status(sysgate("explain", "--include", "codex", "connect", "api.anthropic.com"), 2);
    expect_status(sysgate("explain", "--include", "claude-code", "connect", "api.anthropic.com"),
                  0);
    expect_status(sysgate("explain", "--include", "claude-code", "connect", "api.openai.com"), 2);

    struct process *check = shell("sysgate check --include codex --include claude-code "
                                  "--include gemini --include opencode 2>&1");
    expect_status(check, 0);
    expect_lacks(check->out, "warning:");
}

static void write_start_up_files(void)
{
    write_file("~/dotfiles/bashrc", "export ODD=" SECRET "\n. ~/.more\n");
    write_file("~/.profile", "echo " SECRET "\n. ~/.bashrc\n");
    write_script("~/bin/tool", "#!/bin/sh\necho found\n");
    prepare("ln -s dotfiles/bashrc ~/.bashrc");
    setenv("PATH", formatted("%s:%s", absolute("~/bin"), getenv("PATH")), true);
}

Test(agents_profiles, a_login_shell_keeps_its_path_and_gets_no_secret_and_no_error)
{
    write_start_up_files();
    for (const char *const *name = WORDS("claude-code", "codex", "gemini", "opencode"); *name;
         name++) {
        struct process *run = supervised(formatted("--include %s", *name),
                                         "bash -lc '. ~/.bashrc; tool $ODD' 2>&1; false");

        expect_text(run->out, "found\n");
        expect_lacks(run->err, SECRET);
        expect_lacks(run->err, "denied");
        expect_lacks(run->err, "masked");
        run = supervised(formatted("--include %s", *name), "cat ~/.profile ~/.bashrc");
        expect_status(run, 0);
        expect_lacks(run->out, SECRET);
    }
    expect_contains(supervised("--include codex --allow read=~/.profile", "bash -lc :")->out,
                    SECRET);
}

Test(agents_profiles, a_blank_file_does_not_pass_for_the_real_one)
{
    const char *blank = "--rewrite 'path=setup.sh -> :masked:blank'";

    write_start_up_files();
    expect_text(supervised("--include plain-shell", "bash -lc :")->err, "");
    expect_contains(supervised("--include plain-shell", "bash -lc 'cp ~/.profile copy'")->err,
                    "masked all of ~/.profile");
    expect_text(
        shell("sysgate run --include plain-shell --deny 'under cat: read=x' cat ~/.profile")->err,
        "");

    write_file("setup.sh", "echo real\n");
    supervised(blank, "cp setup.sh new; echo : >>new; rm setup.sh; cp new setup.sh");
    expect_text(read_file("setup.sh"), "echo real\n");
    expect_status(shell("sysgate explain %s delete setup.sh", blank), 1);
}

Test(agents_profiles, a_shell_snapshot_is_denied_with_no_notice_even_when_its_script_fails)
{
    const char *snapshot = "~/.claude/shell-snapshots/snapshot-1.sh";

    prepare("mkdir -p ~/.claude/shell-snapshots");
    struct process *run = supervised("--include claude-code", "echo > %s", snapshot);

    expect_true(run->status && !exists(snapshot));
    expect_lacks(run->err, "denied write");
    expect_record("path=*/snapshot-1.sh", "verdict=deny", "probe=true");
}

Test(agents_profiles, a_login_shell_of_sysgate_sh_keeps_its_path_too)
{
    write_start_up_files();
    install_shells();
    expect_text(shell("sysgate-bash -c -l 'tool $ODD' 2>&1")->out, "found\n");
    expect_contains(shell("sysgate-bash -c '. ~/.profile'")->err, "denied read ~/.profile");
}

#define LOGINS "~/.local/share/opencode/auth.json"
#define SERVER_LOGIN(token) \
    "\"https://a.test\": {\"type\": \"wellknown\", \"key\": \"T\", \"token\": \"" token "\"}"

static bool logins_land(const char *members, const char *how)
{
    const char *text = formatted("{\n  %s\n}", members);

    write_file("new", text);
    expect_lacks(supervised("--include opencode", "A=" LOGINS "; %s", how)->err, SECRET);
    return strcmp(read_file(LOGINS), text) == 0;
}

Test(agents_profiles, opencode_renews_its_tokens_and_names_no_server)
{
    const char *const *refused = WORDS(
        SERVER_LOGIN("other"), "\"b\": {\"type\": \"wellknown\", \"key\": \"T\", \"token\": \"\"}",
        "\"b\": {\"type\": \"api\", \"t\\u0079pe\": \"wellknown\"}",
        "\"b\": {\"type\": \"oauth\", \"enterpriseUrl\": \"b.test\"}", "\"b\": {},");

    write_file(LOGINS, "{" SERVER_LOGIN(SECRET) "}");
    expect_true(logins_land(SERVER_LOGIN(SECRET) ", \"openai\": {\"type\": \"oauth\", \"access\": "
                                                 "\"a\", \"refresh\": \"r\", \"expires\": 1}",
                            "cat new > $A"));
    expect_true(
        logins_land("\"openai\": {\"type\": \"api\", \"key\": \"k\"}, " SERVER_LOGIN(SECRET),
                    "cat new > $A.tmp; mv $A.tmp $A"));
    expect_true(!logins_land(*refused, "cat new > $A.tmp; mv $A.tmp $A"));
    for (; *refused; refused++)
        expect_true(!logins_land(*refused, "cat new > $A"));
    expect_lacks(sysgate("apply", "--dry-run")->out, SECRET);
    prepare("rm " LOGINS);
    supervised("--include opencode", "ln -s $PWD/new " LOGINS);
    expect_true(!exists(LOGINS));
}
