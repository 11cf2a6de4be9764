/* Writes questions and reads replies. */
#include "supervisor/prompt/decider_protocol.h"

#include "base/array.h"
#include "base/json.h"
#include "base/json_exact.h"

static const char *const choice_names[] = {
    [CHOICE_DENY] = "deny", [CHOICE_ALLOW] = "allow", [CHOICE_KILL] = "kill"};
static const char *const scope_names[] = {[SCOPE_ONCE] = "once",
                                          [SCOPE_RUN] = "run",
                                          [SCOPE_ALWAYS] = "always",
                                          [SCOPE_EVERYWHERE] = "everywhere"};

void decider_add_question(struct buffer *out, const char *key, const struct question *question)
{
    json_begin_object(out, key);
    json_add_integer(out, "id", (int64_t)question->id);
    json_add_text(out, "kind", kind_name(question->kind));
    json_add_exact(out, "subject", question->subject);
    json_add_integer(out, "pid", question->pid);
    json_add_texts(out, "argv", question->argv);
    json_add_text(out, "rule", question->rule);
    if (question->under)
        json_add_text(out, "under", question->under);
    if (question->folder)
        json_add_text(out, "folder", question->folder);
    if (question->change)
        json_add_text(out, "change", question->change);
    if (question->reason)
        json_add_text(out, "reason", question->reason);
    if (question->warning)
        json_add_text(out, "warning", question->warning);
    if (question->stack)
        json_add_raw(out, "stack", question->stack);
    json_end_object(out);
}

void decider_add_reply(struct buffer *out, uint64_t id, const struct answer *answer)
{
    json_begin_object(out, NULL);
    json_add_integer(out, "id", (int64_t)id);
    json_add_text(out, "answer", choice_names[answer->choice]);
    json_add_text(out, "scope", scope_names[answer->scope]);
    json_add_integer(out, "width", (int64_t)answer->width);
    json_end_object(out);
}

static int find_name(struct span value, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (scan_is_text(value, names[i]))
            return (int)i;
    return -1;
}

static bool is_object(struct span line)
{
    struct cursor cursor = scan_object(line);

    for (struct member member; scan_next_member(&cursor, &member);)
        continue;
    return !cursor.failed;
}

static uint64_t count_in(struct span object, const char *key)
{
    int64_t number;

    return scan_integer(scan_find(object, key), &number) && number > 0 ? (uint64_t)number : 0;
}

const char *decider_parse_reply(struct span line, bool may_widen, uint64_t *id,
                                struct answer *answer)
{
    *id = 0;
    if (line.length > REPLY_LIMIT)
        return "it is longer than 64 KiB";
    if (!is_object(line))
        return "it is not one JSON object on one line";
    *id = count_in(line, "id");
    if (!*id)
        return "\"id\" is not a question's number";

    int choice = find_name(scan_find(line, "answer"), choice_names, COUNT_OF(choice_names));
    if (choice < 0)
        return "\"answer\" is not \"allow\", \"deny\" or \"kill\"";

    struct span given = scan_find(line, "scope");
    int scope = !given.start || span_equal(given, "null")
                    ? SCOPE_ONCE
                    : find_name(given, scope_names, COUNT_OF(scope_names));
    if (scope < 0)
        return "\"scope\" is not \"once\", \"run\", \"always\" or \"everywhere\"";

    answer->choice = (enum choice)choice;
    answer->scope = (enum answer_scope)scope;
    answer->width = may_widen ? count_in(line, "width") : 0;
    return NULL;
}
