/* Suggests --secret ssh=HOST. None of this bears on a verdict. */
#include "supervisor/gate/ssh_advice.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/text.h"
#include "rules/advice.h"
#include "rules/verdict.h"

/* ssh tries every key that it finds, whether the server wants it or not. */
static bool advise_on_file(struct denial *denial)
{
    bool is_key = advice_is_ssh_key(denial->subject);
    bool is_public = fnmatch("*/.ssh/*.pub", denial->subject, 0) == 0;
    bool is_settings = fnmatch("*/.ssh/config", denial->subject, 0) == 0;

    if (text_equal(denial->program, "ssh") && (is_key || is_public || is_settings)) {
        denial->reason = "ssh needs no key file if your ssh agent has the key";
        denial->remedy = "--secret ssh=HOST";
    } else if (text_equal(denial->program, "ssh-keygen") && (is_key || is_public)) {
        denial->reason = "to let your ssh agent sign for git, use --secret ssh=commits";
    } else if (is_key) {
        denial->reason = "to log in without handing the key over, use --secret ssh=HOST";
    }
    return denial->reason;
}

/* The denial of a look-up has no port, and comes before any connection. */
static bool advise_on_host(struct denial *denial, struct buffer *text)
{
    const char *subject = denial->subject;
    bool is_usual_port = fnmatch("*:22", subject, 0) == 0;

    if (text_after(subject, "unix:") || !(is_usual_port || text_equal(denial->program, "ssh")))
        return false;

    AUTO_FREE char *line = must_format(
        "ssh=%.*s", (int)(strlen(subject) - (is_usual_port ? strlen(":22") : 0)), subject);
    buffer_add_text(text, "to connect and log in through your ssh agent, use --secret ");
    text_quote(text, line);
    denial->reason = buffer_text(text);
    return true;
}

/* Where the remedy is not an allow, a rule of the user's objects, and would object to a secret. */
bool ssh_advise(struct denial *denial, struct buffer *text)
{
    if (!text_after(denial->remedy, "--allow "))
        return false;
    if (text_equal(denial->kind, kind_name(KIND_READ)))
        return advise_on_file(denial);
    return text_equal(denial->kind, kind_name(KIND_CONNECT)) && advise_on_host(denial, text);
}
