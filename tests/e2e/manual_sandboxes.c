/* Each sysgate line of docs/from-other-sandboxes.md has the effect that it stands for. */
#include <netinet/in.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "tests/e2e/manual.h"

#define PAGE "docs/from-other-sandboxes.md"
#define CONNECT "call-static socket AF_INET SOCK_STREAM 0 , connect %1 address:"
#define LISTEN \
    "call-static socket AF_INET SOCK_STREAM 0 , bind %1 address:0.0.0.0:3000 , listen %1 1"
#define IS_UNPRIVILEGED \
    "[ $(id -u) != 0 ] && grep -q 'CapEff:.0*$' /proc/self/status && echo unprivileged"

ISOLATED_SUITE(manual_sandboxes);

/* With the flags, the line prints `effect`. Without them it does not. */
static const struct trial {
    const char *flags;
    const char *line;
    const char *effect;
    const char *beside; /* further flags, for both runs */
    bool once;          /* a run without the flags would be long, or for most users no different */
} trials[] = {
    {"--allow read=~/data", "cat ~/data/file", .effect = SECRET},
    {"--allow write=~/out", "touch ~/out/new && echo wrote", .effect = "wrote"},
    {"--deny read=private", "cat private/file", .effect = "Permission denied"},
    {"--base readonly", "touch new", .effect = "Permission denied"},
    {"--include private-tmp", "ls $TMPDIR/file", .effect = "No such file"},
    {"--include private-home", "ls ~/data/file", .effect = "No such file"},
    {"--rewrite 'path=/data -> fixtures'", "cat /data/file", .effect = SECRET},

    {"--default connect=deny", CONNECT "192.0.2.1:80", "EACCES", .beside = "--decider ./agree"},
    {"--default connect=allow", CONNECT "192.0.2.1:80", .effect = "ECONNREFUSED"},
    {"--allow connect=localhost:5432", CONNECT "127.0.0.1:5432 && echo reached",
     .effect = "reached"},
    {"--allow listen=0.0.0.0:3000", LISTEN " && echo serving", .effect = "serving"},

    {"--limit time=1s", "sleep 30", "reached the time limit of 1s", .once = true},
    {"--limit cpu=1s", "greedy spin 20000", "reached the cpu limit of 1s", .once = true},
    /* A busy machine only makes it longer. */
    {"--limit cpus=0.1",
     "from=$(date +%s%3N); greedy spin 150; [ $(($(date +%s%3N) - from)) -gt 600 ] && echo paced",
     "paced", .once = true},
    {"--limit memory=64M", "greedy hogs 50 2", "reached the memory limit of 64M", .once = true},
    {"--limit processes=16", "exec greedy storm 5", .effect = "reached the processes limit"},
    {"--limit open-files=32", "greedy opens 40", .effect = "reached the open-files limit"},
    {"--limit file-size=1M", "truncate -s 2M big || echo stopped", .effect = "stopped"},

    {"--env CI=true", "env", .effect = "CI=true"},
    {"--allow env=NPM_TOKEN", "env", .effect = SECRET},
    {"--deny env=EDITOR", "echo ${EDITOR-gone}", .effect = "gone"},
    {"--default env=deny", "echo ${EDITOR-gone} ${HOME-gone}", .effect = "gone gone"},
    {"--user agent", IS_UNPRIVILEGED, "unprivileged", .once = true},
    {"--deny syscall=uname", "call-static uname buffer", .effect = "EPERM"},
    {"--default syscall=deny --allow syscall=@basic", LISTEN, .effect = "EPERM"},
};

static void listen_as_database(void)
{
    const struct sockaddr_in address = {AF_INET, htons(5432), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    expect_number(bind(fd, (const struct sockaddr *)&address, sizeof address), 0);
    expect_number(listen(fd, 1), 0);
}

static void make_project(void)
{
    wrap_sysgate(""); /* some flags need ptrace or a capability */
    add_address("192.0.2.1");
    listen_as_database();
    for (const char *const *folder =
             WORDS("~/data", "~/out", "private", "fixtures", folders.temporary);
         *folder; folder++)
        write_file(formatted("%s/file", *folder), SECRET);
    write_script("agree", "#!/bin/sh\nexec sed -u 's/,.*/,\"answer\":\"allow\"}/'\n");
    setenv("EDITOR", "ed", true);
    setenv("NPM_TOKEN", SECRET, true);
}

static const char *output_under(const char *flags, const struct trial *trial)
{
    const char *options = formatted("%s %s", with_a_possible_user(flags), trial->beside ?: "");
    struct process *run = supervised(options, "%s", trial->line);

    return formatted("%s%s", run->out, run->err);
}

Test(manual_sandboxes, every_row_has_its_effect)
{
    const struct trial *trial = trials;

    make_project();
    for (const char *rest = manual_page(PAGE), *row; (row = next_line(&rest));) {
        if (!text_after(row, "| `"))
            continue;
        expect_true(trial < trials + COUNT_OF(trials));
        expect_contains(row, formatted("| `%s` |", trial->flags));
        expect_contains(output_under(trial->flags, trial), trial->effect);
        if (!trial->once)
            expect_lacks(output_under("", trial), trial->effect);
        trial++;
    }
    expect_number(trial - trials, COUNT_OF(trials));
}

static struct process *run_job(const char *script)
{
    write_script("job", formatted("#!/bin/sh\nPATH=$PWD:$PATH\n%s\n", script));
    return shell("%s", with_a_possible_user(block_with(PAGE, "sysgate run")));
}

Test(manual_sandboxes, the_line_that_replaces_docker_run_holds)
{
    make_project();
    /* The probes lie in a temp folder, which the run sees empty. */
    prepare("cp $(command -v call-static) $(command -v greedy) .");
    struct process *run =
        run_job(IS_UNPRIVILEGED "; touch new || echo read-only; " CONNECT "192.0.2.1:80");

    expect_contains(run->out, "unprivileged\nread-only\n");
    expect_record("op=connect", "verdict=deny");
    expect_record("op=start", "limits.cpus=1");

    expect_contains(run_job("exec greedy storm 7")->err, "reached the processes limit of 64");
    expect_status(run_job("greedy hogs 300 2"), 137);
    expect_record("op=limit", "name=memory", "value=512M");
}
