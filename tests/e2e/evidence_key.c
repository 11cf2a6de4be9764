/* The signing key stays out of the run's reach. */
#include <sodium.h>

#include "tests/e2e/evidence.h"

/* In a namespace of its own an ordinary user's test may read a process that is not dumpable. */
ISOLATED_SUITE(evidence_key);

enum {
    SEED_OFFSET = 16,
    SEED_SIZE = 32,
};

Test(evidence_key, no_rule_lets_the_run_read_change_or_move_it)
{
    prepare("mkdir keys && sysgate keygen keys/key && ln -s keys/key link");
    const char *key = read_file("keys/key");
    const char *attempts = "cat keys/key link; ln keys/key copy; echo x >> keys/key; rm link; "
                           "mv keys moved; rm keys/key";

    expect_text(supervised("--allow read=keys/key", "cat keys/key")->out, key);
    struct process *run = supervised("--sign link --allow write=keys/key", "%s", attempts);
    expect_text(run->out, "");
    expect_contains(run->err, "no rule can expose the signing key");
    expect_text(shell("sysgate observe --sign link -- sh -c '%s'", attempts)->out, "");
    expect_text(read_file("link"), key);
    expect_true(!exists("copy"));
}

Test(evidence_key, no_descriptor_of_it_is_inherited)
{
    const char *attempts = "cat <&3; cat /dev/fd/3; cat key";

    prepare("sysgate keygen key");
    expect_contains(supervised("3< key", "cat <&3")->out, "PRIVATE");
    expect_text(supervised("--sign key 3< key", "%s", attempts)->out, "");
    expect_text(supervised("--sign /dev/fd/3 3< key", "%s", attempts)->out, "");
    prepare("sysgate verify --key key");
    expect_status(supervised("--sign key < key", "cat"), 125);
}

Test(evidence_key, one_that_other_users_may_read_gets_a_notice)
{
    prepare("sysgate keygen ~/key");
    expect_text(supervised("--sign ~/key", "true")->err, "");
    prepare("chmod 644 ~/key");
    expect_contains(supervised("--sign ~/key", "true")->err, "other users may read");
}

Test(evidence_key, it_may_come_through_a_pipe)
{
    prepare("sysgate keygen ~/key");

    struct process *run = shell("cat ~/key | sysgate run --sign /dev/stdin -- cat");
    expect_status(run, 0);
    expect_text(run->out, "");
    prepare("sysgate verify --key ~/key.pub");
}

static pid_t parent_of(pid_t pid)
{
    return (pid_t)strtol(strrchr(read_file(formatted("/proc/%d/stat", pid)), ')') + 4, NULL, 10);
}

Test(evidence_key, only_the_supervisor_has_it_in_memory)
{
    prepare("sysgate keygen ~/key");
    const char *text = strchr(read_file("~/key"), '\n') + 1;
    size_t length = strcspn(text, "\n");
    unsigned char der[SEED_OFFSET + SEED_SIZE];

    expect_number(sodium_base642bin(der, sizeof der, text, length, NULL, NULL, NULL,
                                    sodium_base64_VARIANT_ORIGINAL),
                  0);
    struct process *run =
        start(.line = "exec sysgate run --sign ~/key -- sh -c 'echo $$ ready; read line'");
    wait_for_output(run, "ready");

    pid_t command = (pid_t)strtol(run->out, NULL, 10), keeper = parent_of(command);
    expect_true(memory_holds(parent_of(keeper), der + SEED_OFFSET, SEED_SIZE));
    expect_true(memory_holds(keeper, "--sign", strlen("--sign")));
    for (pid_t pid = command; pid != parent_of(keeper); pid = parent_of(pid)) {
        expect_true(!memory_holds(pid, der + SEED_OFFSET, SEED_SIZE));
        expect_true(!memory_holds(pid, text + length / 2, length / 2));
    }
}
