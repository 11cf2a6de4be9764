/* A run's questions, as forms that the client puts before its user. */
#include "mcp/elicit.h"

#include <inttypes.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "mcp/request.h"
#include "supervisor/prompt/decider_protocol.h"
#include "tools/control/question.h"

#define METHOD "elicitation/create"

/* There is no "always": it would change the rules, which are fixed. The first is the default. */
static const struct {
    const char *words;
    struct answer answer;
} choices[] = {
    {"deny", {.choice = CHOICE_DENY}},
    {"allow once", {.choice = CHOICE_ALLOW, .scope = SCOPE_ONCE}},
    {"allow for this run", {.choice = CHOICE_ALLOW, .scope = SCOPE_RUN}},
    {"deny and kill the run", {.choice = CHOICE_KILL}},
};

static char *key_of(const struct forms *forms, uint64_t id)
{
    return must_format("%s-%" PRIu64, forms->run, id);
}

/* Each line is set in, so that none can pass for sysgate's own. */
static void add_change(struct buffer *text, const struct question *question)
{
    AUTO_FREE char *copy = must_copy(question->change);

    buffer_format(text, "Why it is guarded: %s\nThe change:\n", question->reason);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
        buffer_add_text(text, "  | ");
        text_escape(text, line);
        buffer_add_byte(text, '\n');
    }
}

/* The run has escaped its texts, so none of them can start a line of its own. */
static json_t *message_of(const struct question *question)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_format(&text, "sysgate asks: allow %s %s?\nBy: %s\nRule: %s\n",
                  kind_name(question->kind), question->shown, question->lineage, question->rule);
    if (question->shown_folder)
        buffer_format(&text, "Started in: %s\n", question->shown_folder);
    if (text_equal(question->rule, RULE_UNSAVED))
        buffer_add_text(&text, "Warning: " UNSAVED_WARNING "\n");
    if (question->warning)
        buffer_format(&text, "Warning: %s\n", question->warning);
    if (question->change) {
        add_change(&text, question);
    } else if (question->reason) {
        buffer_add_text(&text, "Why it asks: ");
        text_escape(&text, question->reason);
        buffer_add_byte(&text, '\n');
    }
    if (question->earlier)
        buffer_format(&text, "Earlier it was denied: %s\n", question->earlier);
    if (question->width_count)
        buffer_format(&text, "\"Allow for this run\" covers: %s\n", question->widths[0]);
    if (question->in_session)
        buffer_add_text(&text, "It holds for the later commands of this session too.\n");
    buffer_format(&text, "Without an answer it is denied in %" PRId64 " s.",
                  (question->deadline - clock_milliseconds() + 999) / 1000);
    return value_of_text(buffer_text(&text));
}

static json_t *form_of(const struct question *question)
{
    json_t *words = json_array();

    for (size_t i = 0; i < COUNT_OF(choices); i++)
        json_array_append_new(words, json_string(choices[i].words));
    return json_pack("{so s{ss s{s{ss ss so}} s[s]}}", "message", message_of(question),
                     "requestedSchema", "type", "object", "properties", "answer", "type", "string",
                     "title", "Answer", "enum", words, "required", "answer");
}

static void put(struct forms *forms, const struct question *question)
{
    AUTO_FREE char *key = key_of(forms, question->id);
    json_t *form = form_of(question);

    json_object_set_new(forms->waiting, key,
                        json_pack("{ss so}", "method", METHOD, "params", form));
    if (forms->way == ELICIT_BY_REQUEST)
        request_send(key, METHOD, json_incref(form));
}

static void withdraw(struct forms *forms, const char *key)
{
    if (forms->way == ELICIT_BY_REQUEST && json_object_get(forms->waiting, key))
        request_send(NULL, "notifications/cancelled",
                     json_pack("{ss ss}", "requestId", key, "reason", "it no longer waits"));
    json_object_del(forms->waiting, key);
}

bool forms_take_line(struct forms *forms, struct span line)
{
    AUTO_QUESTION struct question *question = control_parse_question(line);
    int64_t id;

    if (question) {
        put(forms, question);
        return true;
    }
    if (!scan_integer(scan_find(line, "withdrawn"), &id))
        return false;

    AUTO_FREE char *key = key_of(forms, (uint64_t)id);
    withdraw(forms, key);
    return true;
}

static const struct answer *answer_in(const json_t *result)
{
    for (size_t i = 0; i < COUNT_OF(choices) && value_is(result, "action", "accept"); i++)
        if (value_is(json_object_get(result, "content"), "answer", choices[i].words))
            return &choices[i].answer;
    return &choices[0].answer;
}

/* A reply that the socket does not take leaves its question to run out of time, which denies. */
void forms_answer(struct forms *forms, const char *key, const json_t *result)
{
    AUTO_BUFFER struct buffer reply = {0};

    if (!json_object_get(forms->waiting, key))
        return;
    decider_add_reply(&reply, strtoull(strrchr(key, '-') + 1, NULL, 10), answer_in(result));
    buffer_add_byte(&reply, '\n');
    send(forms->socket, reply.data, reply.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    json_object_del(forms->waiting, key);
}

void forms_deny_all(struct forms *forms)
{
    for (void *first; (first = json_object_iter(forms->waiting));)
        forms_answer(forms, json_object_iter_key(first), NULL);
}

void forms_withdraw_all(struct forms *forms)
{
    for (void *first; (first = json_object_iter(forms->waiting));)
        withdraw(forms, json_object_iter_key(first));
}
