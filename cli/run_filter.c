/* Which runs `sysgate runs` lists. */
#include "cli/run_filter.h"

#include "audit/session.h"
#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/project.h"
#include "base/text.h"
#include "cli/run_cells.h"
#include "rules/load/duration.h"

/* In local time, as the table gives it, unless it ends with Z as the log's do. */
static bool parse_date(const char *text, time_t *out)
{
    static const char *const forms[] = {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M",
                                        "%Y-%m-%dT%H:%M", "%Y-%m-%d"};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *rest = strptime(text, forms[i], &parts);

        if (rest && *rest == '.')
            rest += 1 + strspn(rest + 1, "0123456789");
        if (rest && (!*rest || text_equal(rest, "Z"))) {
            *out = *rest ? timegm(&parts) : mktime(&parts);
            return true;
        }
    }
    return false;
}

static int read_time(const struct invocation *invocation, const char *option, time_t *out,
                     struct error *error)
{
    const char *text = option_value(invocation, option);
    int64_t age;

    if (!text || parse_date(text, out))
        return 0;
    if (duration_parse(text, &age, error) < 0)
        return error_set(
            error, EINVAL,
            "--%s takes an age such as 2h, or a time such as \"2026-03-01 14:00\", not \"%.60s\"",
            option, text);
    *out = time(NULL) - age / 1000;
    return 0;
}

/* A project that has been removed still has its runs. */
static int read_project(const char *folder, struct run_filter *out, struct error *error)
{
    AUTO_FREE char *real = *folder ? realpath(folder, NULL) ?: file_absolute(folder) : NULL;

    if (!real)
        return error_set(error, EINVAL, "--project takes a folder, such as \".\"");
    path_normalize(real);
    out->project = project_of(real);
    return 0;
}

int run_filter_read(const struct invocation *invocation, struct run_filter *out,
                    struct error *error)
{
    const char *session = option_value(invocation, "session");
    const char *project = option_value(invocation, "project");
    AUTO_RUN_LIST struct run_list runs = {0};

    out->session = session_named_by(session) ?: session;
    return (session ? session_runs(out->session, &runs, error) : 0)
               ?: (project ? read_project(project, out, error) : 0)
               ?: read_time(invocation, "since", &out->since, error)
               ?: read_time(invocation, "until", &out->until, error);
}

static bool is_in_project(const struct overview *run, const char *wanted)
{
    AUTO_BUFFER struct buffer workspace = {0};

    if (!entry_bytes(&run->start, "workspace", &workspace) ||
        !path_beneath(buffer_text(&workspace), wanted))
        return false;

    AUTO_FREE char *project = project_of(buffer_text(&workspace));
    return text_equal(project, wanted);
}

bool run_filter_passes(const struct run_filter *filter, const struct overview *run)
{
    time_t started = filter->since || filter->until ? run_started(run) : 0;

    return (!filter->session || entry_is(&run->start, "session", filter->session)) &&
           (!filter->since || started >= filter->since) &&
           (!filter->until || (started && started <= filter->until)) &&
           (!filter->project || is_in_project(run, filter->project));
}

void run_filter_free(struct run_filter *filter)
{
    free(filter->project);
}
