/* The distinct denials of a run. */
#include "supervisor/gate/denials.h"

#include "audit/mask.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/advice.h"
#include "rules/secret_advice.h"
#include "supervisor/gate/notice_allowance.h"
#include "supervisor/gate/ssh_advice.h"
#include "supervisor/gate/tell.h"
#include "supervisor/limits/output.h"

enum {
    LONGEST_SHOWN = 300,
    LONGEST_KEPT = 4096,
    MOST_PROBES = 3,
    LAST_CALLS = 32, /* room for a program to look up its error message, and exit */
};

static struct {
    const char *workspace, *home;
    bool notices;
    pthread_mutex_t lock;
    struct map distinct;
    const struct denial *in_order[MOST_DENIALS];
    struct notice_allowance allowance;
    bool hushed;
    uint64_t total;
    struct denial probes[MOST_PROBES]; /* a ring */
    size_t probe_count;
} denials = {.lock = PTHREAD_MUTEX_INITIALIZER, .distinct.value_size = sizeof(struct denial)};

void denials_prepare(const char *workspace, const char *home, bool notices)
{
    denials.workspace = workspace;
    denials.home = home;
    denials.notices = notices;
}

bool denials_are_noticed(void)
{
    return denials.notices;
}

char *denials_shorten(const char *subject)
{
    if (text_after(subject, "unix:/")) {
        AUTO_FREE char *path = denials_shorten(strchr(subject, '/'));

        return must_format("unix:%s", path);
    }

    const char *rest =
        subject[0] == '/' && denials.workspace[1] ? path_beneath(subject, denials.workspace) : NULL;

    if (rest)
        return must_format("./%s", rest);
    if (subject[0] == '/' && denials.home && denials.home[1])
        rest = path_beneath(subject, denials.home);
    return rest ? must_format("~/%s", rest) : must_copy(subject);
}

static void add_attempt(struct buffer *out, const struct denial *denial)
{
    AUTO_FREE char *shown = denials_shorten(denial->subject);

    buffer_format(out, "%s %.*s%s", denial->kind, LONGEST_SHOWN, shown,
                  strlen(shown) > LONGEST_SHOWN ? "..." : "");
}

char *denial_describe(const struct denial *denial)
{
    struct buffer text = {0};

    add_attempt(&text, denial);
    buffer_format(&text, " (%s%s%s) for %s", denial->rule, denial->why ? ", " : "",
                  denial->why ?: "", denial->program);
    if (denial->reason)
        buffer_format(&text, "; %s", denial->reason);
    if (denial->remedy)
        buffer_format(&text, "; to permit it: %s", denial->remedy);
    return buffer_take(&text);
}

/* It is shown beside the command's output, so it is redacted as that is, before any cut. */
static char *keep(const char *text)
{
    AUTO_FREE char *shown = output_filtered(text);

    return must_copy_bytes(shown, strnlen(shown, LONGEST_KEPT));
}

/* A remedy has the subject escaped and quoted, and a secret in that form is not recognised. */
static struct denial copy_to_show(const struct denial *denial)
{
    char *subject = keep(denial->subject);
    bool has_remedy = denial->remedy && !strstr(subject, MASK_TEXT);

    return (struct denial){
        .kind = denial->kind,
        .subject = subject,
        .rule = denial->rule,
        .why = denial->why,
        .program = keep(denial->program),
        .remedy = has_remedy ? keep(denial->remedy) : NULL,
        .reason = denial->reason ? keep(denial->reason) : NULL,
        .enforced = denial->enforced,
        .count = denial->count,
        .pid = denial->pid,
    };
}

static void copy_clear(const struct denial *copy)
{
    free((char *)copy->subject);
    free((char *)copy->program);
    free((char *)copy->remedy);
    free((char *)copy->reason);
}

static char *key_of(const char *kind, const char *subject)
{
    return must_format("%s %.*s", kind, LONGEST_KEPT, subject);
}

bool denials_include(const char *kind, const char *subject)
{
    HOLD(&denials.lock);
    AUTO_FREE char *key = key_of(kind, subject);

    return map_find(&denials.distinct, key, strlen(key));
}

/* Returns the line to print, if any. Printing can block, so it is not done under the lock. */
static char *count_denial(const struct denial *denial, bool is_told_apart)
{
    HOLD(&denials.lock);
    AUTO_FREE char *key = key_of(denial->kind, denial->subject);
    struct denial *kept = map_find(&denials.distinct, key, strlen(key));

    denials.total++;
    if (kept) {
        kept->count += denial->count;
        kept->pid = denial->pid;
        kept->order = denials.total;
    }
    if (kept || denials.distinct.count >= MOST_DENIALS)
        return NULL;

    kept = map_add(&denials.distinct, key, strlen(key));
    denials.in_order[denials.distinct.count - 1] = kept;
    *kept = copy_to_show(denial);
    kept->order = denials.total;
    if (!denials.notices || !denial->enforced || is_told_apart)
        return NULL;

    kept->noticed = notice_allowance_take(&denials.allowance, clock_milliseconds());
    if (kept->noticed) {
        AUTO_FREE char *description = denial_describe(kept);
        return must_format("denied %s", description);
    }
    if (denials.hushed)
        return NULL;
    denials.hushed = true;
    return must_copy("too many denials to show each; the log has them all");
}

/* Puts a safer remedy in the place of the plain one, or says what the plain one would do. */
static struct denial advise(struct denial denial, struct buffer *text)
{
    if (!denial.remedy || denial.reason || ssh_advise(&denial, text))
        return denial;
    if (text_equal(denial.kind, kind_name(KIND_CONNECT))) {
        denial.reason = advice_warning(denial.subject);
    } else if (*denial.subject == '/' && (path_beneath(denials.workspace, denial.subject) ||
                                          path_beneath(denials.home ?: "/", denial.subject))) {
        denial.reason = "a rule on this folder would cover all that is in it";
    }
    if (!denial.reason &&
        (text_after(denial.remedy, "--deny ") || text_after(denial.remedy, "--ask ")))
        denial.reason = "a \"!\" makes an exception to that rule";
    return denial;
}

/* No line of [secrets] gets past a section that the caller is under. */
static struct denial advise_binding(struct denial denial, struct buffer *text)
{
    if (!denial.remedy || denial.reason || label_under(denial.label) ||
        !text_after(denial.remedy, "--allow "))
        return denial;

    AUTO_FREE char *shown = denials_shorten(denial.subject);
    if (text_equal(denial.kind, kind_name(KIND_READ))
            ? advice_bind_file(text, denial.subject, shown)
            : advice_bind_socket(text, denial.subject))
        denial.reason = buffer_text(text);
    return denial;
}

static bool tell_apart(const struct denial *denial)
{
    if (!label_under(denial->label) || !denials.notices || !denial->enforced)
        return false;

    CLEANUP(copy_clear) const struct denial shown = copy_to_show(denial);
    AUTO_FREE char *description = denial_describe(&shown);
    AUTO_FREE char *line = must_format("denied %s", description);

    return tell_process(denial->pid, denial->label, line) != TOLD_NOT_APART;
}

void denials_add(const struct denial *denial)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct denial advised = advise_binding(advise(*denial, &text), &text);
    AUTO_FREE char *line = count_denial(&advised, tell_apart(&advised));

    if (line)
        say("%s", line);
}

static char *copy_if_any(const char *text)
{
    return text ? must_copy(text) : NULL;
}

/* As ~/.bash_history is for bash, and node-compile-cache for node: those it does without. */
static bool is_named_for_program(const struct denial *denial)
{
    size_t length = strspn(denial->program, "abcdefghijklmnopqrstuvwxyz");
    const char *own = path_beneath(denial->subject, denials.home ?: "/") ?: denial->subject;

    if (!length || *denial->subject != '/' || path_beneath(denials.workspace, denial->subject))
        return false;
    for (const char *name = own; name; name = strchr(name, '/')) {
        name += strspn(name, "/.");
        if (strncmp(name, denial->program, length) == 0)
            return true;
    }
    return false;
}

void denials_add_probe(const struct denial *denial)
{
    if (denial->why && is_named_for_program(denial))
        return;

    HOLD(&denials.lock);
    struct denial *slot = &denials.probes[denials.probe_count++ % MOST_PROBES];

    copy_clear(slot);
    *slot = *denial;
    slot->subject = must_copy(denial->subject);
    slot->program = must_copy(denial->program);
    slot->remedy = copy_if_any(denial->remedy);
    slot->reason = copy_if_any(denial->reason);
}

/* Hands over the oldest probe of that process, or of any for 0. */
static bool take_probe(pid_t pid, struct denial *out)
{
    HOLD(&denials.lock);

    for (size_t i = 0; i < MOST_PROBES; i++) {
        struct denial *slot = &denials.probes[(denials.probe_count + i) % MOST_PROBES];

        if (slot->subject && (!pid || slot->pid == pid)) {
            *out = *slot;
            *slot = (struct denial){0};
            return true;
        }
    }
    return false;
}

void denials_blame_probes(pid_t pid, uint64_t calls)
{
    for (struct denial probe; take_probe(pid, &probe); copy_clear(&probe))
        if (probe.call + LAST_CALLS >= calls)
            denials_add(&probe);
}

const struct denial *denials_at(size_t index)
{
    HOLD(&denials.lock);

    return index < denials.distinct.count ? denials.in_order[index] : NULL;
}

char *denials_latest(const pid_t *pids, size_t count)
{
    HOLD(&denials.lock);
    const struct denial *latest = NULL;
    struct buffer text = {0};

    for (size_t i = 0; i < denials.distinct.count; i++)
        for (size_t j = 0; j < count; j++)
            if (denials.in_order[i]->pid == pids[j] &&
                (!latest || denials.in_order[i]->order > latest->order))
                latest = denials.in_order[i];
    if (latest)
        add_attempt(&text, latest);
    return text.data;
}
