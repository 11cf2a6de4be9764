/* sysgate doctor: says what this machine can enforce, by trying it. */
#include <sys/utsname.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "supervisor/tracee/features.h"
#include "tools/doctor/lab.h"

struct protection {
    const char *name; /* as in a log's start record */
    const char *title;
    const char *cost;    /* of lacking it */
    const bool *present; /* NULL for Landlock, which has a version */
};

static const struct protection protections[] = {
    {"landlock", "Landlock", "no second wall stands behind the supervisor", NULL},
    {"signal_scope", "Landlock's scope for signals (Linux 6.12)",
     "each signal goes through the supervisor, which is slower", &features.signal_scope},
    {"killable", "waits that signals do not cancel (Linux 5.19)",
     "a signal can interrupt a call that has been performed already", &features.killable},
    {"ptrace", "ptrace", "a program is checked at its first call, not before it starts",
     &features.ptrace},
    {"pidfd_getfd", "pidfd_getfd", "socket calls need ptrace, are slower, and reserve a descriptor",
     &features.getfd},
    {"process_vm", "process_vm_readv and process_vm_writev",
     "arguments are read through /proc, which is slower", &features.vm_access},
};

static bool is_present(const struct protection *protection)
{
    return protection->present ? *protection->present : features.landlock > 0;
}

struct diagnosis {
    struct utsname system;
    struct trial_result outcomes[TRIAL_COUNT];
    unsigned failures;
    const char *error; /* why no run can be made, or NULL */
};

static void add_details(struct buffer *out, const struct diagnosis *diagnosis)
{
    json_begin_array(out, "trials");
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        const struct trial_result *outcome = &diagnosis->outcomes[i];

        json_begin_object(out, NULL);
        json_add_text(out, "name", trials[i].name);
        json_add_boolean(out, "ok", outcome->result == 0);
        if (outcome->result < 0)
            json_add_text(out, "problem", outcome->problem.text);
        json_end_object(out);
    }
    json_end_array(out);

    json_add_integer(out, "landlock_abi", features.landlock);
    json_begin_object(out, "protections");
    for (size_t i = 0; i < COUNT_OF(protections); i++)
        json_add_boolean(out, protections[i].name, is_present(&protections[i]));
    json_end_object(out);

    json_begin_object(out, "costs");
    for (size_t i = 0; i < COUNT_OF(protections); i++)
        if (!is_present(&protections[i]))
            json_add_text(out, protections[i].name, protections[i].cost);
    json_end_object(out);
}

static void print_json(const struct diagnosis *diagnosis)
{
    AUTO_BUFFER struct buffer out = {0};

    json_begin_object(&out, NULL);
    json_add_boolean(&out, "ok", !diagnosis->error && !diagnosis->failures);
    json_add_text(&out, "version", SYSGATE_VERSION);
    json_add_text(&out, "kernel", diagnosis->system.release);
    if (diagnosis->error)
        json_add_text(&out, "error", diagnosis->error);
    else
        add_details(&out, diagnosis);
    json_end_object(&out);
    puts(buffer_text(&out));
}

static void print_line(const char *mark, const char *title, const char *detail)
{
    AUTO_BUFFER struct buffer shown = {0};

    printf("  %-9s%s\n", mark, title);
    if (!detail)
        return;
    text_escape(&shown, detail);
    printf("  %-9s  %s\n", "", buffer_text(&shown));
}

static void print_text(const struct diagnosis *diagnosis)
{
    printf("sysgate " SYSGATE_VERSION " on Linux %s, %s\n\n", diagnosis->system.release,
           diagnosis->system.machine);
    puts("Trials, each denied in one run and allowed in another:");
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        const struct trial_result *outcome = &diagnosis->outcomes[i];

        print_line(outcome->result < 0 ? "FAILED" : "ok", trials[i].title,
                   outcome->result < 0 ? outcome->problem.text : NULL);
    }

    puts("\nKernel features:");
    for (size_t i = 0; i < COUNT_OF(protections); i++) {
        const struct protection *protection = &protections[i];

        print_line(is_present(protection) ? "ok" : "missing", protection->title,
                   is_present(protection) ? NULL : protection->cost);
    }
    if (diagnosis->failures)
        printf("\n%u of %d trials failed.\n", diagnosis->failures, TRIAL_COUNT);
    else
        puts("\nThis machine can enforce file, exec and network rules.");
}

static int doctor(const struct invocation *invocation)
{
    struct diagnosis diagnosis = {0};
    struct error error;

    if (option_given(invocation, "attempt"))
        return trial_attempt(option_value(invocation, "attempt"));

    /* The trials go first: a run knows better than a probe why it cannot start. */
    uname(&diagnosis.system);
    if (lab_run(diagnosis.outcomes, &error) < 0 || features_probe(&error) < 0)
        diagnosis.error = error.text;
    for (size_t i = 0; i < TRIAL_COUNT; i++)
        diagnosis.failures += diagnosis.outcomes[i].result < 0;

    if (option_given(invocation, "json"))
        print_json(&diagnosis);
    else if (!diagnosis.error)
        print_text(&diagnosis);
    if (diagnosis.error)
        return error_report(&error);
    return diagnosis.failures ? EXIT_FAILURE : 0;
}

static const struct option_row options[] = {
    {"json", 0, NULL, "print the findings as an object"},
    {"attempt", 0, "TRIAL=SUBJECT", "only make one trial's call, as doctor does inside its runs"},
    {0},
};

const struct command command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "try real rules, and say what this machine can enforce",
    .example = "sysgate doctor --json | jq .protections",
    .options = options,
    .run = doctor,
};
