/* The bases "readonly" and "strict". */
#include <sys/socket.h>

#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(base_readonly);

static const char *const bases[] = {"--base readonly", "--base strict"};

/* Scratch folders are rewrites. */
static void prepare_scratch(void)
{
    require("ptrace");
    prepare("cp $(command -v call) .");
}

Test(base_readonly, without_ptrace_the_run_says_that_it_cannot_have_scratch_folders)
{
    wrap_sysgate("outer no-ptrace");
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    expect_contains(supervised(bases[0], "true")->err, "needs ptrace");
}

Test(base_readonly, only_scratch_and_devices_can_be_written)
{
    prepare_scratch();
    write_file("notes", "text\n");
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        struct process *run = supervised(bases[i], "echo a > notes; rm notes; mkdir new;"
                                                   "cat notes > $TMPDIR/copy; cat $TMPDIR/copy;"
                                                   "echo > /dev/null && echo null");

        expect_text(run->out, "text\nnull\n");
        expect_true(!exists("new") && !exists(formatted("%s/copy", folders.temporary)));
        expect_record("op=mkdir", "verdict=deny", "rule=readonly:*", "!asked");
    }
}

Test(base_readonly, caches_are_readable_and_secrets_stay_shut)
{
    setenv("HOME", "/nonexistent", true);
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        expect_status(shell("sysgate explain %s read ~/.npm/a", bases[i]), 0);
        expect_status(shell("sysgate explain %s write ~/.npm/a", bases[i]), 1);
        expect_status(shell("sysgate explain %s --allow read=~ read ~/.ssh/a", bases[i]), 1);
        expect_contains(shell("sysgate explain %s read .env", bases[i])->out, "to: :masked");
        expect_status(shell("sysgate explain %s env A_TOKEN", bases[i]), 1);
    }
    expect_status(shell("sysgate explain --base readonly read ~/notes"), 2);
    expect_status(shell("sysgate explain --base strict read ~/notes"), 1);
}

Test(base_readonly, an_allow_on_writing_works_even_in_a_temp_folder)
{
    prepare_scratch();
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        const char *options = formatted("%s --allow write=out --allow write=$OUTSIDE", bases[i]);

        expect_status(
            supervised(options, "mkdir -p out && touch out/%zu %s/%zu", i, folders.outside, i), 0);
        expect_true(exists(formatted("out/%zu", i)) && exists(formatted("~/outside/%zu", i)));
    }
}

Test(base_readonly, a_link_that_an_earlier_run_left_in_a_cache_is_not_followed)
{
    prepare("mkdir ~/.npm && ln -s $OUTSIDE ~/.npm/_npx");

    expect_status(shell("sysgate explain --base strict --rewrite 'path=/tmp -> /tmp/' exec "
                        "$OUTSIDE/file"),
                  1);
    expect_contains(shell("sysgate check --base strict")->err, "_npx is not followed");
}

Test(base_readonly, strict_has_no_network_and_a_clean_environment)
{
    prepare_scratch();
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    setenv("http_proxy", server->address, true);
    struct process *run =
        supervised(bases[1],
                   "env; ./call socket AF_INET SOCK_STREAM 0 , connect %%1 address:%s;"
                   "./call socket AF_INET SOCK_STREAM 0 , bind %%1 address:127.0.0.1:%d",
                   server->address, free_port());

    expect_contains(run->out, "LANG=");
    expect_lacks(run->out, "OUTSIDE=");
    expect_number(count_occurrences(run->out, "EACCES"), 2);
    expect_number(server_visits(server), 0);
    expect_lacks(shell("sysgate check --print --base strict")->out, "= ask");
}

Test(base_readonly, strict_bounds_the_log)
{
    prepare_scratch();
    expect_status(supervised(bases[1], "true"), 0);
    expect_record("op=start", "limits.log=64M");
}

Test(base_readonly, including_one_is_an_error)
{
    expect_contains(sysgate("check", "--include", "readonly")->err, "is a base");
}
