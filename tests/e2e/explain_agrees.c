/* What `explain` says is what a run does: in known cases, and for seeded rules, trees and acts. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "tests/e2e/harness.h"

SUITE(explain_agrees);
SUITE(slow_explain_agrees);

Test(explain_agrees, a_folder_may_be_made_on_the_way_to_an_allow)
{
    static const char rules[] = "--default write=deny --allow 'write=~/out/deep'";

    expect_status(shell("sysgate explain %s write ~/out", rules), 1);
    expect_status(supervised(rules, ": > ~/out"), 2);
    expect_status(shell("sysgate explain %s write ~/out/", rules), 0);
    expect_status(supervised(rules, "mkdir ~/out/"), 0);
}

Test(explain_agrees, an_outsiders_entries_in_proc_are_denied)
{
    const char *path = formatted("/proc/%d/cmdline", getpid());

    expect_json(sysgate("explain", "--json", "read", path)->out, "verdict=deny",
                "rule=sysgate:protected", "text=a process outside the run");
    expect_status(supervised("", "cat %s", path), 1);
    expect_status(sysgate("explain", "read", "/proc/self/cmdline"), 0);
    expect_status(supervised("", "cat /proc/self/cmdline"), 0);
}

Test(explain_agrees, a_link_beyond_a_missing_folder_is_still_followed)
{
    prepare("ln -s ~/.ssh/id_ed25519 key");
    expect_status(sysgate("explain", "read", "missing/../key"), 1);
}

Test(explain_agrees, explaining_leaves_nothing_in_the_state_folder)
{
    write_file("~/.npm/deep/file", "");
    expect_status(sysgate("explain", "delete", "~/.npm/deep/file"), 0);
    expect_json(
        sysgate("explain", "--json", "--rewrite", "path=a -> :scratch", "write", "a/b")->out,
        "verdict=rewrite", "subject=./a/b", "matched=./a/b", "to=:scratch");
    expect_true(!exists("~/.local/state/sysgate"));
}

Test(explain_agrees, a_replay_lets_an_allowed_socket_make_its_file)
{
    static const char rules[] = "--allow 'listen=unix:~/own'";

    expect_status(supervised(rules, "call socket 1 1 0 , bind %%1 address:unix:$HOME/own"), 0);
    expect_contains(shell("sysgate check %s --replay %s", rules, log_path())->out, "no change");
}

static unsigned seed;

#define ONE_OF(...) one_of(WORDS(__VA_ARGS__))

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&seed) / 16 % limit;
}

static const char *one_of(const char *const *words)
{
    unsigned count = 0;

    while (words[count])
        count++;
    return words[below(count)];
}

/* Few names, so that rules, links and acts meet. One tree is open by default, and one is not. */
static const char *random_path(void)
{
    const char *path = absolute(ONE_OF("t", "~/t"));

    for (unsigned depth = 1 + below(2) + !below(6); depth > 0; depth--)
        path = formatted("%s/%s", path, ONE_OF("a", "b", "c"));
    return path;
}

static const char *folder_of(const char *path)
{
    return formatted("%.*s", (int)(strrchr(path, '/') - path), path);
}

/* Of what the path leads to; 0 if something can be made there, and S_IFMT if not. */
static mode_t type_at(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        return status.st_mode & S_IFMT;
    return !exists(path) && exists(formatted("%s/.", folder_of(path))) ? 0 : S_IFMT;
}

static void plant_trees(void)
{
    prepare("rm -rf t ~/t && mkdir -p t/a ~/t/a");
    for (int i = 0; i < 30; i++) {
        const char *path = random_path(), *other = random_path();
        const char *const makers[] = {
            "mkdir ",
            "cp ~/true ",
            "call socket 1 1 0 , bind %1 address:unix:",
            formatted("echo '#!%s' | install /dev/stdin ", other),
            formatted("ln -s %s ", other),
            formatted("ln -s %s ", ONE_OF("a", "b", "../a", "../a/b", "~/true")),
        };
        const char *maker = makers[below(COUNT_OF(makers))];

        if (!type_at(path))
            prepare("%s%s", maker, path);
    }
}

/* Mostly one that leads to that type of file, so that the call gets as far as a decision. */
static const char *random_subject(mode_t type)
{
    const char *path = random_path();

    for (int tries = below(4) ? 30 : 0; tries > 0 && type_at(path) != type; tries--)
        path = random_path();
    return path;
}

static const char *random_rule(const struct server *server)
{
    const char *kind = ONE_OF("read", "read", "write", "write", "write", "delete", "exec", "listen",
                              "connect", "command");
    const char *path = formatted("%s%s", random_path(), ONE_OF("", "", "", "/", "/*", "/**/b"));

    if (text_equal(kind, "command"))
        return formatted("command = %s", ONE_OF("a", "b x", "true", "c *"));
    if (text_equal(kind, "connect") && below(2))
        return formatted("connect = %s", ONE_OF("localhost", "127.0.0.0/8", server->address));
    if (text_equal(kind, "connect") || text_equal(kind, "listen"))
        return formatted("%s = unix:%s", kind, random_path());
    return formatted("%s = %s", kind, path);
}

static void write_rules(const struct server *server)
{
    const char *text = "";

    for (unsigned count = 3 + below(8); count > 0; count--)
        text = formatted("%s[%s]\n%s\n", text, ONE_OF("allow", "allow", "ask", "deny"),
                         random_rule(server));
    if (below(2))
        text = formatted("%s[default]\n%s = deny\n", text, ONE_OF("read", "write", "connect"));
    if (!below(3))
        text = formatted("%s[rewrite]\npath = %s -> %s\n", text, random_path(),
                         ONE_OF(":scratch", ":empty", ":missing", "~/t/a", "t/a"));
    write_file("rules.ini", text);
}

/* In `call` and `subject`, %s stands for a path. */
static const struct act {
    const char *op, *kind, *subject, *call;
    mode_t type;
} acts[] = {
    {"open", "read", "%s", "openat AT_FDCWD %s O_RDONLY", S_IFREG},
    {"open", "write", "%s", "openat AT_FDCWD %s O_WRONLY+O_CREAT 0755", S_IFREG},
    {"mkdir", "write", "%s/", "mkdirat AT_FDCWD %s 0755", 0},
    {"unlink", "delete", "%s", "unlinkat AT_FDCWD %s 0", S_IFREG},
    {"exec", "command", "%s x", "execve %s words:name,x 0", S_IFREG},
    {"bind", "listen", "unix:%s", "socket 1 1 0 , bind %1 address:unix:%s", 0},
    {"connect", "connect", "unix:%s", "socket 1 1 0 , connect %1 address:unix:%s", S_IFSOCK},
    {"connect", "connect", "%s", "socket 2 1 0 , connect %1 address:%s", 0},
};

static const char *filled(const char *form, const char *subject)
{
    const char *gap = strstr(form, "%s");

    return formatted("%.*s%s%s", (int)(gap - form), form, subject, gap + 2);
}

/* NULL if the call failed by itself, before anything was decided. */
static const char *verdict_of(const json_t *record)
{
    const char *error = json_member(record, "error"), *verdict = json_member(record, "verdict");
    /* Nothing serves the sockets in the trees. */
    bool reached_socket =
        error && text_equal(error, "ECONNREFUSED") &&
        type_at(json_member(record, "to") ?: json_member(record, "path")) == S_IFSOCK;

    if (!text_equal(verdict, "deny") && error && !reached_socket)
        return NULL;
    return !text_equal(verdict, "deny") && json_member(record, "asked") ? "ask" : verdict;
}

/* Every question is answered with allow, so that a run goes on to any denial behind it. */
static const char *compare(const struct act *act, const char *subject, unsigned world)
{
    static const char yes[] =
        "sed -un 's/^{\"id\":\\([0-9]*\\).*/{\"id\":\\1,\"answer\":\"allow\"}/p'";
    struct process *said =
        sysgate("explain", "--json", "-r", "rules.ini", act->kind, filled(act->subject, subject));

    setenv("YES", yes, true);
    /* Finding the latest log means reading them all. */
    shell("rm -rf ~/.local/state/sysgate/runs;"
          "sysgate run -r rules.ini --decider \"$YES\" -- call-static %s",
          filled(act->call, subject));

    json_t *records = find_records(formatted("op=%s", act->op), "exe=*/call-static");
    json_t *record = json_array_get(records, json_array_size(records) - 1);
    cr_assert(record, "seed %u: no record of %s %s", world, act->op, subject);

    const char *verdict = verdict_of(record);
    if (!verdict)
        return NULL;

    /* A record has the last of several questions, and `explain command` puts that kind first. */
    bool any_rule = text_equal(verdict, "ask") ||
                    (text_equal(act->op, "exec") && !json_matches(record, WORDS("kind=command")));
    const char *rule = any_rule ? "*" : json_member(record, "rule");
    cr_assert(said->status != 125 &&
                  json_matches(parse_json(said->out),
                               WORDS(formatted("verdict=%s", verdict), formatted("rule=%s", rule))),
              "seed %u, %s %s\nexplain: %s%s\nrun: %s\n%s\n%s", world, act->op, subject, said->out,
              said->err, json_dumps(record, 0), read_file("rules.ini"),
              shell("find t ~/t -printf '%%y %%p %%l\\n'")->out);
    return verdict;
}

static void compare_worlds(unsigned first, unsigned count)
{
    const struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    const char *met = "";

    keep_ptrace();
    prepare("cp /bin/true ~/true");
    for (unsigned world = first; world < first + count; world++) {
        seed = world;
        plant_trees();
        /* A rewrite beneath a loop of links is an error. */
        do
            write_rules(server);
        while (strstr(sysgate("check", "-r", "rules.ini")->err, "Too many levels"));
        for (size_t i = 0; i < 3 * COUNT_OF(acts); i++) {
            const struct act *act = &acts[i % COUNT_OF(acts)];
            bool is_last = act == &acts[COUNT_OF(acts) - 1];
            const char *verdict =
                compare(act, is_last ? server->address : random_subject(act->type), world);

            if (verdict && !strstr(met, verdict))
                met = formatted("%s %s", met, verdict);
        }
    }
    for (const char *const *verdict = WORDS("allow", "ask", "deny"); *verdict; verdict++)
        expect_contains(met, *verdict);
}

Test(explain_agrees, on_seeded_rules_trees_and_acts)
{
    compare_worlds(1, 4);
}

Test(slow_explain_agrees, on_many_seeded_rules_trees_and_acts)
{
    compare_worlds(100, 40);
}
