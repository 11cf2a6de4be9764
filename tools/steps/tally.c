/* Adds up the hosts, denials and held changes of a step. */
#include "tools/steps/tally.h"

#include "audit/totals.h"
#include "base/array.h"
#include "base/string_list.h"
#include "base/text.h"

static bool is_contact(struct span op)
{
    return scan_is_text(op, "connect") || scan_is_text(op, "send") || scan_is_text(op, "request");
}

/* A quote inside a string is escaped, so these cannot be a part of one. */
static bool has(struct span line, const char *text)
{
    return memmem(line.start, line.length, text, strlen(text));
}

bool tally_may_need(struct span op, struct span line)
{
    return is_contact(op) || has(line, "\"deny\"") || has(line, "\"would\"") ||
           scan_is_text(op, "review");
}

static void add_endpoint(const struct entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer host = {0};
    struct span port = entry_get(entry, "port");

    if (!entry_bytes(entry, "host", &host))
        entry_bytes(entry, "addr", &host);
    buffer_format(out, port.start && strchr(buffer_text(&host), ':') ? "[%s]" : "%s",
                  buffer_text(&host));
    if (port.start)
        buffer_format(out, ":%.*s", (int)port.length, port.start);
}

/* The C library tries sockets such as nscd's in most programs, and finds nobody there. */
static void add_host(struct listed_step *step, const struct entry *entry)
{
    AUTO_BUFFER struct buffer host = {0};

    if (!entry_get(entry, "port").start && entry_get(entry, "error").start)
        return;
    add_endpoint(entry, &host);
    if (!host.length || string_list_has(&step->hosts, buffer_text(&host)))
        return;
    if (step->host_count == STEP_HOST_LIMIT) {
        step->has_more_hosts = true;
        return;
    }
    string_list_add(&step->hosts, buffer_text(&host));
    step->host_count++;
}

static void add_subject(const struct entry *entry, struct buffer *out)
{
    if (entry_is(entry, "kind", "command")) {
        entry_command(entry, out);
    } else if (entry_is(entry, "op", "request")) {
        entry_bytes(entry, "method", out);
        buffer_add_byte(out, ' ');
        entry_request_target(entry, out);
    } else if (entry_get(entry, "host").start || entry_get(entry, "addr").start) {
        add_endpoint(entry, out);
    } else if (!entry_bytes(entry, "path", out)) {
        entry_bytes(entry, "name", out);
    } else if (entry_get(entry, "to").start) {
        buffer_add_text(out, " -> ");
        entry_bytes(entry, "to", out);
    }
}

static void add_denial(struct listed_step *step, const struct entry *entry, bool enforced)
{
    AUTO_BUFFER struct buffer kind = {0}, subject = {0}, rule = {0};

    ++*(enforced ? &step->denied : &step->would_stop);
    if (!entry_bytes(entry, "kind", &kind))
        entry_bytes(entry, "op", &kind);
    add_subject(entry, &subject);
    for (size_t i = 0; i < step->denial_count; i++) {
        struct step_denial *known = &step->denials[i];

        if (known->enforced == enforced && text_equal(known->subject, buffer_text(&subject)) &&
            text_equal(known->kind, buffer_text(&kind))) {
            known->count++;
            return;
        }
    }
    if (step->denial_count == STEP_DENIAL_LIMIT)
        return;
    entry_bytes(entry, "rule", &rule);
    step->denials = array_grow(step->denials, step->denial_count, sizeof *step->denials);
    step->denials[step->denial_count++] = (struct step_denial){
        buffer_take(&kind), buffer_take(&subject), buffer_take(&rule), 1, enforced};
}

void tally_add(struct listed_step *step, const struct entry *entry)
{
    if (entry_is_denied(entry) || entry_would_stop(entry))
        add_denial(step, entry, entry_is_denied(entry));
    if (is_contact(entry_get(entry, "op")) && !entry_is(entry, "verdict", "deny"))
        add_host(step, entry);
    step->held += entry_is(entry, "verdict", "hold");
}

void tally_free(struct listed_step *step)
{
    for (size_t i = 0; i < step->denial_count; i++) {
        free(step->denials[i].kind);
        free(step->denials[i].subject);
        free(step->denials[i].rule);
    }
    free(step->denials);
    buffer_free(&step->hosts);
}
