/* What the preload library does without the supervisor, and that the rules hold all the same. */
#include "base/array.h"
#include "base/text.h"
#include "preload/ring.h"
#include "tests/e2e/harness.h"

SUITE(fast);

#define FAST "--base fast --fast"
#define WITHOUT "sysgate: going on without --fast: "

/* The call that skips the supervisor, made with no library. */
static const char *by_hand(const char *path, int flags)
{
    return formatted("./call-static openat AT_FDCWD %s %d %d", path, flags, FAST_MODE);
}

static void copy_probes(void)
{
    prepare("cp $(command -v call-static) $(command -v opens) $(command -v fast_ring) .");
}

static void prepare_fast(void)
{
    require("landlock");
    copy_probes();
}

Test(fast, without_landlock_there_is_none_and_the_run_says_so)
{
    wrap_sysgate("outer no-landlock");
    expect_contains(supervised(FAST, "true")->err, WITHOUT "it needs Landlock");
}

Test(fast, a_missing_system_file_never_reaches_the_supervisor)
{
    supervised(
        "", "cat /usr/lib/absent /usr/src/absent /usr/../etc/absent absent; test -r /usr/absent");

    expect_no_record("path=/usr/lib/absent");
    expect_record("path=/usr/src/absent", "error=ENOENT");
    expect_record("path=/etc/absent", "error=ENOENT");
    expect_record("path=./absent", "error=ENOENT");
}

Test(fast, reads_are_reported_by_their_real_paths)
{
    prepare_fast();
    write_file("tree/deep/file", "needle\n");
    prepare("ln -s tree/deep link");
    struct process *run = supervised(FAST, "grep -r needle tree; cat link/file absent; ls tree;"
                                           "sed -n p tree/../tree/deep/file; touch after");

    expect_text(run->out, "tree/deep/file:needle\nneedle\ndeep\nneedle\n");
    expect_lacks(run->err, WITHOUT);
    expect_record("op=start", "fast=true");
    for (const char *const *tool = WORDS("grep", "cat", "sed"); *tool; tool++)
        expect_record("op=open", "via=preload", "path=./tree/deep/file", "access=read",
                      "verdict=allow", "rule=default:*", formatted("exe=*/%s", *tool));
    expect_record("via=preload", "path=./tree", "exe=*/ls");
    expect_record("via=preload", "path=./absent", "error=ENOENT");
    expect_record("op=open", "path=./after", "!via");
    expect_status(sysgate("verify"), 0);
}

Test(fast, no_read_is_lost_when_the_ring_fills)
{
    prepare_fast();
    write_file("file", "");

    expect_status(supervised(FAST, "./opens 3000 file & ./opens 3000 file; wait"), 0);
    expect_number(count_records("path=./file", "verdict=allow"), 6000);
}

Test(fast, a_refusal_is_made_again_through_the_supervisor)
{
    prepare_fast();
    prepare("ln -s ~/.ssh/id_ed25519 key && ln -s ~/.ssh keys");
    struct process *run = supervised(FAST, "cat ~/.ssh/id_ed25519 key keys/id_ed25519 /etc/passwd");

    expect_lacks(run->out, SECRET);
    expect_contains(run->out, "root:");
    expect_contains(run->err, "denied read ~/.ssh/id_ed25519");
    expect_number(count_records("path=~/.ssh/id_ed25519", "verdict=deny", "!via"), 3);
    expect_record("path=/etc/passwd", "verdict=allow", "!via");
}

Test(fast, the_call_made_by_hand_reads_only_what_the_rules_allow)
{
    prepare_fast();
    prepare("touch file && ln -s ~/outside link");
    expect_text(supervised(FAST, "%s", by_hand("file", O_NOFOLLOW))->out, "3\n");
    expect_no_record("path=./file");

    for (const char *const *path = WORDS("~/outside/file", "link/file", "../.ssh", "/etc/shadow",
                                         "/proc/$PPID/cmdline", "~/.local/state/sysgate/runs");
         *path; path++)
        expect_text(supervised(FAST, "%s", by_hand(*path, O_NOFOLLOW))->out, "EACCES\n");
    expect_text(
        supervised(FAST " --allow 'read=~/outside'", "%s", by_hand("link/file", O_NOFOLLOW))->out,
        "3\n");
}

Test(fast, the_call_made_by_hand_is_judged_if_it_is_more_than_a_read)
{
    write_file("file", "kept");
    copy_probes();

    for (const int *flags = (int[]){O_WRONLY, O_RDWR, O_TRUNC, 0}; *flags; flags++) {
        supervised(FAST " --deny write=file", "%s", by_hand("file", *flags | O_NOFOLLOW));
        expect_record("path=./file", "verdict=deny");
    }
    expect_text(read_file("file"), "kept");
}

Test(fast, the_call_made_by_hand_cannot_read_from_the_output_pipe)
{
    copy_probes();

    expect_text(supervised(FAST, "%s", by_hand("/proc/self/fd/1", O_NOFOLLOW))->out, "ELOOP\n");
    expect_text(supervised(FAST, "%s", by_hand("/proc/self/fd/1", O_NONBLOCK))->out, "EACCES\n");
}

Test(fast, the_call_made_by_hand_is_an_ordinary_one_without_the_option)
{
    copy_probes();
    write_file(".env", SECRET);

    for (const char *const *options = WORDS("", "--fast"); *options; options++) {
        expect_text(supervised(*options, "%s", by_hand(".env", O_NOFOLLOW))->out, "EACCES\n");
        expect_record("path=./.env", "verdict=deny");
        expect_record("op=start", "!fast");
    }
}

Test(fast, the_base_masks_and_a_secret_in_a_fast_tree_is_in_the_way)
{
    static const char *const files[][2] = {{"a/b/.env", "KEY=" SECRET "\n"},
                                           {"a/.npmrc", "_auth=" SECRET "\n"},
                                           {"deploy", DUMMY_KEY},
                                           {"a/b/tls.key", DUMMY_KEY},
                                           {"~/other/a/.env", "KEY=" SECRET "\n"}};

    prepare_fast();
    write_file("node_modules/a/.env", "KEY=word\n");
    write_file("c/.env", "PORT=1\n");
    expect_text(supervised(FAST, "true")->err, "");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_file(files[i][0], files[i][1]);
        struct process *run = supervised(FAST " --allow read=~/other", "cat %s", files[i][0]);

        expect_contains(run->err, " holds a secret, which Landlock");
        expect_lacks(run->out, files[i][1]);
        expect_record("op=start", "!fast");
        prepare("rm %s", files[i][0]);
    }
    write_file(".env", "KEY=" SECRET "\n");
    expect_lacks(supervised("--base fast", "cat .env")->out, SECRET);
    expect_contains(supervised(FAST " --allow read=.env", "cat .env")->out, SECRET);
    expect_record("op=start", "fast=true");
}

Test(fast, what_is_in_the_way_is_named_and_still_enforced)
{
    keep_ptrace();
    static const char *const cases[][2] = {
        {"--deny read=sub/secret", "flags:1"},
        {"--deny 'read=**/secret'", "flags:1"},
        {"--ask 'read=s*/*'", "flags:1"},
        {"--rewrite 'path=sub -> :missing'", "flags:1"},
        {"--default exec=ask --deny read=sub", "flags:1"},
        {"--allow 'exec=~/*/tool' --deny read=sub", "programs may be run from"},
    };

    prepare_fast();
    write_file("sub/secret", SECRET);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct process *run = supervised(formatted("%s " FAST, cases[i][0]), "cat sub/secret || %s",
                                         by_hand("sub/secret", O_NOFOLLOW));

        expect_true(run->status != 0);
        expect_contains(run->err, WITHOUT);
        expect_contains(run->err, cases[i][1]);
    }
}

Test(fast, a_state_folder_in_the_workspace_is_in_the_way)
{
    prepare_fast();
    setenv("XDG_STATE_HOME", absolute("state"), true);
    struct process *run = supervised(FAST, "%s", by_hand("state/sysgate/runs", O_NOFOLLOW));

    expect_contains(run->err, "would expose sysgate's logs");
    expect_text(run->out, "EACCES\n");
}

Test(fast, a_procfs_in_the_workspace_is_in_the_way)
{
    prepare_fast();
    prepare("mkdir proc");
    struct process *run = shell("bwrap --dev-bind / / --unshare-user --bind /proc $PWD/proc "
                                "sysgate run " FAST " -- %s",
                                by_hand("proc/$$/cmdline", O_NOFOLLOW));

    expect_contains(run->err, formatted("would expose %s", absolute("proc")));
    expect_text(run->out, "EACCES\n");
}

Test(fast, a_tree_cannot_take_its_rights_elsewhere)
{
    const char *rules = "--allow 'read=~/outside/data' --allow 'write=~/outside'";
    const char *move = "mv ~/outside/data ~/outside/moved";

    prepare_fast();
    prepare("mkdir ~/outside/data");
    expect_status(supervised(formatted(FAST " %s", rules), "%s", move), 1);
    expect_record("op=rename", "verdict=deny", "reason=*--fast*");
    expect_status(supervised(formatted("--base fast %s", rules), "%s", move), 0);
}

Test(fast, a_corrupt_ring_harms_neither_the_log_nor_later_reads)
{
    prepare_fast();
    write_file("file", "text");
    struct process *run = supervised(FAST, "./fast_ring && cat file");

    expect_text(run->out, "sealed\ntext");
    expect_record("path=./file", "exe=*/cat", "!via");
    expect_no_record("rule=sysgate:reported", "!via");
    expect_status(sysgate("verify"), 0);
}
