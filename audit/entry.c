/* A record as it is read back. */
#include "audit/entry.h"

static bool has_text(const struct entry *entry, const char *key)
{
    struct span value = entry_get(entry, key);

    return value.start && value.start[0] == '"';
}

bool entry_parse(struct span line, struct entry *out)
{
    struct span object = line;

    /* A log whose line ends were converted can still be shown, though it no longer verifies. */
    if (object.length && object.start[object.length - 1] == '\r')
        object.length--;

    struct cursor cursor = scan_object(object);
    out->line = line;
    out->member_count = 0;
    for (struct member member; scan_next_member(&cursor, &member);) {
        /* An escaped key could be one member to us and another to the next reader. */
        if (out->member_count == ENTRY_MEMBER_LIMIT ||
            memchr(member.key.start, '\\', member.key.length))
            return false;
        out->members[out->member_count++] = member;
    }
    return !cursor.failed && scan_integer(entry_get(out, "seq"), &out->seq) && out->seq >= 0 &&
           has_text(out, "op") && has_text(out, "prev");
}

bool entry_next_frame(struct cursor *stack, struct entry_frame *frame)
{
    struct span value;

    if (!scan_next_element(stack, &value))
        return false;
    buffer_truncate(&frame->function, 0);
    buffer_truncate(&frame->object, 0);
    scan_text(scan_find(value, "function"), &frame->function);
    scan_text(scan_find(value, "object"), &frame->object);
    if (!scan_integer(scan_find(value, "offset"), &frame->offset))
        frame->offset = 0;
    return true;
}

void entry_frame_free(struct entry_frame *frame)
{
    buffer_free(&frame->function);
    buffer_free(&frame->object);
}
