/* A run that goes on after its command has returned. */
#include "supervisor/run/background.h"

#include <fcntl.h>

#include "audit/session_life.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "supervisor/limits/output_pipes.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/run/account.h"
#include "supervisor/run/undo_store.h"

static void record_return(struct run *run, int status)
{
    const char *folder = audit_folder(run->gate.audit);
    AUTO_FREE char *path = folder ? path_join(folder, SESSION_RETURNED_NAME) : NULL;
    AUTO_FREE char *text = must_format("%d\n", status);

    gate_record_event(&run->gate, &(struct record){.op = "return", .exit = stated(status)});
    if (path)
        file_replace(path, text, strlen(text), 0600);
}

/* What the end of a run tells its caller, as far as it is known by now. */
static void give_account(struct run *run)
{
    const char *folder = audit_folder(run->gate.audit);
    struct error ignored;

    run->ended = clock_milliseconds();
    if (folder)
        held_read_list(folder, &run->held, &ignored);

    int written = account_result(run, NULL);
    if (written < 0)
        say("cannot write the result to %s: %s", run->options->result, strerror(-written));
    close_descriptor(&run->result_file);
    if (!run->options->quiet)
        account_summary(run);
    if (!run->options->quiet)
        undo_store_say_unsaved(run);
    held_list_free(&run->held);
    run->held = (struct held_list){0};
}

bool background_begin(struct run *run)
{
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    unsigned char status = (unsigned char)account_status(run);
    int dropped = pipes_release();

    if (dropped < 0)
        return false;
    if (dropped && !run->options->quiet)
        say("a process goes on in the background, and what it prints from now on is dropped; to "
            "keep that, redirect it to a file");
    undo_store_note_return(run);
    record_return(run, status);
    /* Out of the caller's job, whose signals and terminal are no longer the run's. */
    terminal_leave_job();
    give_account(run);
    dup2(null, STDERR_FILENO);
    run->has_returned = true;
    file_write_all(run->options->caller, &status, 1);
    return true;
}
