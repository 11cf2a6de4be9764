/* Keeps account of what a run does in temp folders. */
#include "supervisor/calls/file/temp_notes.h"

#include "supervisor/resolve/name.h"
#include "supervisor/resolve/temp.h"

static void note_rename(const struct temp_folders *temp, const struct resolved_path *from,
                        const struct resolved_path *to, int flags)
{
    if (!to->missing && same_file(&from->status, &to->status))
        return;
    if (flags & RENAME_EXCHANGE)
        temp_note_arrival(temp, to, from);
    else
        temp_note_removal(temp, to);
    temp_note_arrival(temp, from, to);
}

void temp_notes_conclude(struct call *call, long result)
{
    const struct resolved_path *first = &call->resolved[0], *second = &call->resolved[1];
    const struct temp_folders *temp = call->inquiry.gate->files.temp;
    handler *handle = call->row->handle;

    if (result < 0 || (first->standing == STANDING_NONE && second->standing == STANDING_NONE))
        return;
    if (handle == handle_rename)
        note_rename(temp, first, second, call_int(call, ROLE_FLAGS));
    else if (handle == handle_link)
        temp_note_arrival(temp, first, second);
    else if (handle == handle_unlink)
        temp_note_removal(temp, first);
    else if (first->missing == -ENOENT)
        temp_note_made(temp, first, call->descriptor);
}
