/* Turns a record into JSON members. */
#include "audit/encode.h"

#include <sodium.h>
#include <sys/stat.h>

#include "audit/credential/seen.h"
#include "audit/encode_summary.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"

enum {
    LONGEST_KEY = 32
};

static void add_hex(struct buffer *out, const char *key, const char *bytes)
{
    size_t length = strlen(bytes);

    json_add_raw(out, key, "\"");
    char *room = buffer_reserve(out, 2 * length);
    if (room) {
        sodium_bin2hex(room, 2 * length + 1, (const unsigned char *)bytes, length);
        buffer_advance(out, 2 * length);
    }
    buffer_add_byte(out, '"');
}

/* Takes masked text, or the start of a secret could be left. Lowers `*room` to match. */
static const char *shorten(struct encoder *encoder, const char *masked, size_t *room,
                           bool *shortened)
{
    size_t length = strlen(masked);

    if (length <= *room) {
        *room -= length;
        return masked;
    }
    if (masked != encoder->scratch.data) {
        buffer_truncate(&encoder->scratch, 0);
        buffer_add(&encoder->scratch, masked, *room);
    }
    buffer_truncate(&encoder->scratch, *room);
    *room = 0;
    *shortened = true;
    return buffer_text(&encoder->scratch);
}

/* For text that a program or a user chose. */
static void add_text(struct encoder *encoder, const struct mask *mask, const char *key,
                     const char *text)
{
    size_t room = AUDIT_TEXT_LIMIT;
    bool shortened = false;

    if (!text)
        return;
    text = shorten(encoder, mask_text(mask, text, &encoder->scratch), &room, &shortened);
    if (!json_add_text(&encoder->line, key, text)) {
        char hex_key[LONGEST_KEY];

        snprintf(hex_key, sizeof hex_key, "%s_hex", key);
        add_hex(&encoder->line, hex_key, text);
    }
    if (shortened)
        json_add_text(&encoder->cut, NULL, key);
}

/* For sysgate's own vocabulary, which readers depend on and which is no one's secret. */
static void add_word(struct buffer *out, const char *key, const char *word)
{
    if (word)
        json_add_text(out, key, word);
}

static void add_number(struct buffer *out, const char *key, int64_t number)
{
    if (number)
        json_add_integer(out, key, number);
}

static void add_flag(struct buffer *out, const char *key, bool is_set)
{
    if (is_set)
        json_add_boolean(out, key, true);
}

static void add_stated_number(struct buffer *out, const char *key, struct stated number)
{
    if (number.is_set)
        json_add_integer(out, key, number.value);
}

static void add_stated_flag(struct buffer *out, const char *key, struct stated flag)
{
    if (flag.is_set)
        json_add_boolean(out, key, flag.value);
}

/* Returns false if a byte was replaced. Both forms of one list are cut at the same place. */
static bool add_list(struct encoder *encoder, const char *key, const struct buffer *masked,
                     bool in_hex)
{
    size_t room = AUDIT_ARGV_LIMIT;
    bool shortened = false;
    bool exact = true;

    json_begin_array(&encoder->line, key);
    FOR_EACH_STRING(argument, masked) {
        if (room == 0) {
            shortened = true;
            break;
        }
        room--;
        const char *text = shorten(encoder, argument, &room, &shortened);

        if (in_hex)
            add_hex(&encoder->line, NULL, text);
        else if (!json_add_text(&encoder->line, NULL, text))
            exact = false;
    }
    json_end_array(&encoder->line);
    if (shortened && !in_hex)
        json_add_text(&encoder->cut, NULL, key);
    return exact;
}

static struct buffer masked_arguments(const struct mask *mask, char *const *argv,
                                      const char *folder)
{
    struct buffer list = {0};

    for (; *argv; argv++)
        string_list_add(&list, *argv);
    mask_arguments(mask, &list, folder);
    return list;
}

static void add_arguments(struct encoder *encoder, const struct mask *mask,
                          const struct record *record)
{
    AUTO_BUFFER struct buffer list = masked_arguments(mask, record->argv, record->cwd);

    if (!add_list(encoder, "argv", &list, false))
        add_list(encoder, "argv_hex", &list, true);
}

static void add_error(struct buffer *out, int error)
{
    char number[LONGEST_KEY];
    const char *name = strerrorname_np(error);

    if (!name) {
        snprintf(number, sizeof number, "E%d", error);
        name = number;
    }
    json_add_text(out, "error", name);
}

/*
 * A program that takes a credential for a file's name looks for that file. Where there is none, and
 * no rule minds, masking the name hides nothing that the run did.
 */
static void add_path(struct encoder *encoder, const struct mask *mask, const struct record *record)
{
    const char *name = record->path ? strrchr(record->path, '/') : NULL;
    bool in_vain = record->error == ENOENT && !record->kind && !record->guard && !record->argv;
    AUTO_FREE char *masked = NULL;

    if (name && in_vain && seen_has(mask->seen, (struct span){name + 1, strlen(name + 1)}))
        masked = must_format("%.*s/" MASK_TEXT, (int)(name - record->path), record->path);
    add_text(encoder, mask, "path", masked ?: record->path);
}

static void add_subject(struct encoder *encoder, const struct mask *mask,
                        const struct record *record)
{
    add_path(encoder, mask, record);
    add_text(encoder, mask, "to", record->to);
    add_word(&encoder->line, "access", record->access);
    if (record->argv)
        add_arguments(encoder, mask, record);
    add_text(encoder, mask, "cwd", record->cwd);
    add_text(encoder, mask, "host", record->host);
    add_text(encoder, mask, "addr", record->addr);
    if (record->port || (record->addr && !text_after(record->addr, "unix:")))
        json_add_integer(&encoder->line, "port", record->port);
    add_word(&encoder->line, "protocol", record->protocol);
    add_text(encoder, mask, "method", record->method);
    if (record->url) {
        AUTO_FREE char *url = mask_url(mask, record->host ?: "", record->url);

        add_text(encoder, mask, "url", url);
    }
    add_text(encoder, mask, "name", record->name);
}

static void add_outcome(struct encoder *encoder, const struct mask *mask,
                        const struct record *record)
{
    add_word(&encoder->line, "verdict", record->verdict);
    add_word(&encoder->line, "kind", record->kind);
    add_text(encoder, mask, "rule", record->rule);
    add_word(&encoder->line, "would", record->would);
    add_text(encoder, mask, "asked", record->asked);
    add_text(encoder, mask, "guard", record->guard);
    add_text(encoder, mask, "reason", record->reason);
    add_flag(&encoder->line, "probe", record->probe);
    if (record->error)
        add_error(&encoder->line, record->error);
}

static void add_file_details(struct encoder *encoder, const struct mask *mask,
                             const struct record *record)
{
    struct buffer *line = &encoder->line;

    add_text(encoder, mask, "seen", record->seen);
    add_text(encoder, mask, "seen_to", record->seen_to);
    add_text(encoder, mask, "target", record->target);
    add_stated_number(line, "size", record->size);
    if (record->mode.is_set) {
        char digits[sizeof "7777"];

        snprintf(digits, sizeof digits, "%04o", (unsigned)record->mode.value & ALLPERMS);
        add_word(line, "mode", digits);
    }
    add_flag(line, "directory", record->directory);
    add_flag(line, "created", record->created);
    add_flag(line, "exchange", record->exchange);
    add_flag(line, "draft", record->draft);
    add_flag(line, "by_content", record->by_content);
    add_flag(line, "masked", record->masked);
    add_flag(line, "would_mask", record->would_mask);
    add_flag(line, "with_authority", record->with_authority);
    add_flag(line, "foreign", record->foreign);
    add_flag(line, "to_foreign", record->to_foreign);
    add_word(line, "via", record->via);
}

static void add_process_details(struct encoder *encoder, const struct mask *mask,
                                const struct record *record)
{
    struct buffer *line = &encoder->line;

    if (record->to_argv) {
        AUTO_BUFFER struct buffer list = masked_arguments(mask, record->to_argv, record->cwd);

        add_list(encoder, "to_argv", &list, false);
    }
    if (record->under) {
        json_begin_array(line, "under");
        for (char *const *command = record->under; *command; command++)
            json_add_text(line, NULL, mask_text(mask, *command, &encoder->scratch));
        json_end_array(line);
    }
    if (record->withheld) {
        AUTO_BUFFER struct buffer list = {0};

        FOR_EACH_STRING(name, record->withheld)
            string_list_add(&list, mask_text(mask, name, &encoder->scratch));
        add_list(encoder, "withheld", &list, false);
    }
    add_stated_flag(line, "confirmed", record->confirmed);
    add_word(line, "exe_hash", record->exe_hash);
    add_text(encoder, mask, "interpreter", record->interpreter);
    add_word(line, "interpreter_hash", record->interpreter_hash);
    if (record->ppid_unknown)
        json_add_boolean(line, "ppid_known", false);
    add_number(line, "ancestor", record->ancestor);
    add_stated_number(line, "target_pid", record->target_pid);
    add_stated_number(line, "exit", record->exit);
    add_stated_number(line, "signal", record->signal);
}

static void add_names(struct buffer *line, const char *key, const struct buffer *names)
{
    if (!names)
        return;
    json_begin_array(line, key);
    FOR_EACH_STRING(name, names)
        json_add_text(line, NULL, name);
    json_end_array(line);
}

static void add_network_details(struct buffer *line, const struct record *record)
{
    add_stated_flag(line, "connected", record->connected);
    add_stated_number(line, "proxy_port", record->proxy_port);
    add_number(line, "status", record->status);
    add_stated_number(line, "sent", record->sent);
    add_stated_number(line, "received", record->received);
    add_word(line, "type", record->type);
    add_names(line, "answers", record->answers);
    add_names(line, "secrets", record->secrets);
    add_names(line, "misdirected", record->misdirected);
    add_word(line, "rcode", record->rcode);
}

static void add_signature_details(struct encoder *encoder, const struct mask *mask,
                                  const struct record *record)
{
    add_text(encoder, mask, "login", record->login);
    add_text(encoder, mask, "namespace", record->namespace);
    add_word(&encoder->line, "fingerprint", record->fingerprint);
    add_word(&encoder->line, "host_key", record->host_key);
}

static void add_details(struct encoder *encoder, const struct mask *mask,
                        const struct record *record)
{
    add_file_details(encoder, mask, record);
    add_process_details(encoder, mask, record);
    add_network_details(&encoder->line, record);
    add_signature_details(encoder, mask, record);
    add_word(&encoder->line, "answer", record->answer);
    add_word(&encoder->line, "scope", record->scope);
    add_stated_number(&encoder->line, "waited_ms", record->waited_ms);
    add_word(&encoder->line, "value", record->value);
    if (record->stack)
        json_add_raw(&encoder->line, "stack", record->stack);
}

void encode_record(struct encoder *encoder, const struct mask *mask, const struct record *record)
{
    buffer_truncate(&encoder->scratch, 0);
    buffer_truncate(&encoder->cut, 0);

    add_word(&encoder->line, "op", record->op);
    add_number(&encoder->line, "pid", record->pid);
    add_number(&encoder->line, "ppid", record->ppid);
    add_number(&encoder->line, "step", record->step);
    add_text(encoder, mask, "exe", record->exe);
    add_subject(encoder, mask, record);
    add_outcome(encoder, mask, record);
    add_details(encoder, mask, record);
    if (record->summary && *record->summary)
        encode_summary(encoder, mask, record);
    if (encoder->cut.length) {
        json_begin_array(&encoder->line, "cut");
        json_add_raw(&encoder->line, NULL, encoder->cut.data);
        json_end_array(&encoder->line);
    }
}

void encoder_free(struct encoder *encoder)
{
    buffer_free(&encoder->line);
    buffer_free(&encoder->scratch);
    buffer_free(&encoder->cut);
}
