/* Puts one HTTP request to the rules: first its connection, as a run does, and then itself. */
#include "tools/explain/request.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "supervisor/gate/requests.h"
#include "supervisor/network/address.h"
#include "tools/explain/endpoint.h"
#include "tools/explain/subject.h"

#define BLANKS " \t"

struct typed {
    char *method, *authority, *path;
};

static void typed_free(struct typed *typed)
{
    free(typed->method);
    free(typed->authority);
    free(typed->path);
}

static int parse(const char *line, struct typed *out, struct error *error)
{
    size_t length = strcspn(line, BLANKS);
    const char *target = line + length + strspn(line + length, BLANKS);
    const char *plain = text_after(target, "http://");

    out->method = must_copy_bytes(line, length);
    for (char *at = out->method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    target = plain ?: text_after(target, "https://") ?: target;
    if (!*target || strpbrk(target, BLANKS) || text_after(target, "unix:") ||
        out->method[strspn(out->method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")] || !length)
        return error_set(error, EINVAL,
                         "write one request, as in 'GET example.com/docs' or "
                         "'POST http://localhost:8080/api'");

    const char *path = target + strcspn(target, "/?#");
    bool has_port = memchr(target, ':', (size_t)(path - target)) && path[-1] != ']';

    out->authority = must_format("%.*s%s", (int)(path - target), target,
                                 has_port ? ""
                                 : plain  ? ":80"
                                          : ":443");
    out->path = *path == '/' ? must_copy_bytes(path, strcspn(path, "?#")) : must_copy("/");
    return 0;
}

int explain_request(struct explanation *explanation, enum kind kind, char **words)
{
    AUTO_FREE char *line = must_format("%s%s%s", words[0], words[1] ? " " : "", words[1] ?: "");
    CLEANUP(typed_free) struct typed typed = {0};
    struct contact contact = {0};
    char address[INET6_ADDRSTRLEN];

    int result = parse(line, &typed, &explanation->error)
                     ?: explain_endpoint(explanation, KIND_CONNECT, &typed.authority)
                     ?: subject_parse_host(typed.authority, &contact.endpoint, &explanation->error);
    if (result < 0)
        return result;
    address_format(&contact.endpoint.address, address);
    contact.endpoint.name = contact.endpoint.name ?: address;
    contact.granted_by = explanation->rewritten_by;
    buffer_truncate(&explanation->subject, 0);
    request_format(&explanation->subject, typed.method, contact.endpoint.name,
                   contact.endpoint.port, typed.path);

    const struct inquiry inquiry = {.gate = &explanation->gate, .thread = &explanation->caller};
    if (gate_opening(&inquiry, &contact, contact.endpoint.name) < OPENING_IF_WEB) {
        explanation->note_label = "unread";
        buffer_add_text(&explanation->note, "no request rule names this host, so connect decides");
        return 0;
    }

    struct decision decision =
        gate_preview_request(&inquiry, &contact, &(struct request){typed.method, typed.path, NULL});

    /* The rule that let the connection be made may be on some other request. */
    if (explanation->ruling.verdict == VERDICT_ALLOW)
        explanation->ruling.rule = NULL;
    decision.name = buffer_text(&explanation->subject);
    if (explanation_consider(explanation, kind, decision))
        request_pattern(&explanation->pattern, decision.name);
    return 0;
}
