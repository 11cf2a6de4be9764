/*
 * Writes the HTML page. Names from the run appear only inside JSON, with every "<" escaped, and
 * the policy lets nothing run or load but our own script and style sheet.
 */
#include "tools/report/page.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <sys/stat.h>
#include <time.h>

#include "base/embed.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/log/view.h"
#include "tools/report/page_work.h"

#define DOCTYPE "<!doctype html"

EMBED(page_body, "tools/report/page/body.html");
EMBED(page_style, "tools/report/page/style.css");
EMBED(page_script_text, "tools/report/page/text.js");
EMBED(page_script_data, "tools/report/page/data.js");
EMBED(page_script_search, "tools/report/page/search.js");
EMBED(page_script_columns, "tools/report/page/columns.js");
EMBED(page_script_table, "tools/report/page/table.js");
EMBED(page_script_timeline, "tools/report/page/timeline.js");
EMBED(page_script_processes, "tools/report/page/processes.js");
EMBED(page_script_subjects, "tools/report/page/subjects.js");
EMBED(page_script_records, "tools/report/page/records.js");
EMBED(page_script_folds, "tools/report/page/folds.js");
EMBED(page_script_patch, "tools/report/page/patch.js");
EMBED(page_script_changes, "tools/report/page/changes.js");
EMBED(page_script_steps, "tools/report/page/steps.js");
EMBED(page_script_secrets, "tools/report/page/secrets.js");
EMBED(page_script_summary, "tools/report/page/summary.js");
EMBED(page_script_tabs, "tools/report/page/tabs.js");
EMBED(page_script_explorer, "tools/report/page/explorer.js");
EMBED(page_script_main, "tools/report/page/main.js");

static const char *const scripts[] = {
    page_script_text,
    page_script_data,
    page_script_search,
    page_script_columns,
    page_script_table,
    page_script_timeline,
    page_script_processes,
    page_script_subjects,
    page_script_records,
    page_script_folds,
    page_script_patch,
    page_script_changes,
    page_script_steps,
    page_script_secrets,
    page_script_summary,
    page_script_tabs,
    page_script_explorer,
    page_script_main,
    NULL,
};

enum {
    MOST_ROWS = 1000000,
    MOST_PAGE_BYTES = 200 << 20,
    BATCH_BYTES = 1 << 20,
    LONGEST_CELL = 2000,
    SECONDS_LENGTH = sizeof "2000-01-01T00:00:00" - 1,
};

/* The page's names for these are in data.js. */
enum flag {
    FLAG_DENIED = 1 << 0,
    FLAG_WOULD_STOP = 1 << 1,
    FLAG_PROBE = 1 << 2,
    FLAG_FAILED = 1 << 3,
    FLAG_READ = 1 << 4,
    FLAG_CHANGE = 1 << 5,
    FLAG_EXEC = 1 << 6,
    FLAG_NETWORK = 1 << 7,
    FLAG_FINDING = 1 << 8,
};

struct page {
    char *path;
    char *draft;
    FILE *file;
    const char *run;
    struct patch_filter filter;
    struct log_view view;
    struct buffer cell;
    /* A batch has a table of strings of its own, which bounds what must be held. */
    struct buffer rows, strings;
    struct map numbers;
    uint64_t row_count, left_out, bytes;
    int64_t last_seq, last_time, second;
    char second_text[SECONDS_LENGTH + 1];
};

static void write_hash(FILE *file, const char *text)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    char encoded[sodium_base64_ENCODED_LEN(sizeof hash, sodium_base64_VARIANT_ORIGINAL)];

    crypto_hash_sha256(hash, (const unsigned char *)text, strlen(text));
    sodium_bin2base64(encoded, sizeof encoded, hash, sizeof hash, sodium_base64_VARIANT_ORIGINAL);
    fprintf(file, " 'sha256-%s'", encoded);
}

static void write_head(FILE *file)
{
    fputs(DOCTYPE ">\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
                  "style-src",
          file);
    write_hash(file, page_style);
    fputs("; script-src", file);
    for (const char *const *script = scripts; *script; script++)
        write_hash(file, *script);
    fprintf(file, "\">\n<style>%s</style>\n%s", page_style, page_body);
}

/* In JSON a "<" can only be inside a string, where the escape means the same. */
static ssize_t write_json(void *file, const char *json, size_t length)
{
    for (const char *end = json + length; json < end;) {
        const char *mark = memchr(json, '<', (size_t)(end - json));

        fwrite(json, 1, (size_t)((mark ? mark : end) - json), file);
        fputs(mark ? "\\u003c" : "", file);
        json = mark ? mark + 1 : end;
    }
    return (ssize_t)length;
}

static int check_replaceable(const char *path, struct error *error)
{
    char start[sizeof DOCTYPE] = "";
    struct stat status;

    if (lstat(path, &status) < 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return 0;

    AUTO_CLOSE int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0 && read(fd, start, sizeof start - 1) > 0 && strcasecmp(start, DOCTYPE) == 0)
        return 0;
    return error_set(error, EEXIST, "%s exists and is not an HTML page, so it was left alone",
                     path);
}

int page_create(const char *path, const char *run, struct page **out, struct error *error)
{
    AUTO_FREE char *draft = must_format("%s.XXXXXX", path);
    int result = *path ? check_replaceable(path, error)
                       : error_set(error, EINVAL, "--html takes the name of a file to write");
    if (result < 0)
        return result;

    AUTO_CLOSE int fd = or_errno(mkostemp(draft, O_CLOEXEC));
    if (fd < 0)
        return error_system(error, fd, "cannot write %s", path);

    AUTO_PAGE struct page *page = must_allocate(1, sizeof *page);
    page->path = must_copy(path);
    page->draft = take_pointer(&draft);
    page->run = run;
    mask_add_credentials(&page->filter.mask, environ);
    page->numbers.value_size = sizeof(size_t);
    page->file = fdopen(fd, "w");
    if (!page->file)
        return error_system(error, negative_errno(), "cannot write %s", path);
    take_descriptor(&fd);
    write_head(page->file);
    *out = take_pointer(&page);
    return 0;
}

static void write_batch(struct page *page)
{
    fputs("<script type=\"application/json\" class=\"batch\">{\"strings\":[", page->file);
    write_json(page->file, buffer_text(&page->strings), page->strings.length);
    fprintf(page->file, "],\"rows\":[%s]}</script>\n", buffer_text(&page->rows));
    page->bytes += page->strings.length + page->rows.length;
    buffer_truncate(&page->strings, 0);
    buffer_truncate(&page->rows, 0);
    map_free(&page->numbers);
}

static void add_cell(struct page *page, const char *text)
{
    size_t *number = map_add(&page->numbers, text, strnlen(text, LONGEST_CELL + 1));

    if (!*number) {
        *number = page->numbers.count;
        buffer_truncate(&page->cell, 0);
        view_add_within(&page->cell, text, LONGEST_CELL);
        json_add_text(&page->strings, NULL, buffer_text(&page->cell));
    }
    json_add_integer(&page->rows, NULL, (int64_t)*number - 1);
}

/* In microseconds. A record whose time cannot be read is taken to follow the last at once. */
static int64_t time_of(struct page *page, const struct entry *entry)
{
    struct span time = entry_get(entry, "time");
    struct tm parts = {0};
    int64_t fraction;

    if (time.length != sizeof "\"2000-01-01T00:00:00.000000Z\"" - 1 ||
        !scan_integer((struct span){time.start + SECONDS_LENGTH + 2, 6}, &fraction))
        return page->last_time;
    if (memcmp(page->second_text, time.start + 1, SECONDS_LENGTH) != 0) {
        memcpy(page->second_text, time.start + 1, SECONDS_LENGTH);
        if (strptime(page->second_text, "%Y-%m-%dT%H:%M:%S", &parts))
            page->second = timegm(&parts);
    }
    return page->second * 1000000 + fraction;
}

static int flags_of(const struct event *event)
{
    static const int by_action[ACTION_EXIT + 1] = {
        [ACTION_WRITE] = FLAG_CHANGE,    [ACTION_CHMOD] = FLAG_CHANGE,
        [ACTION_METADATA] = FLAG_CHANGE, [ACTION_MKDIR] = FLAG_CHANGE,
        [ACTION_RENAME] = FLAG_CHANGE,   [ACTION_LINK] = FLAG_CHANGE,
        [ACTION_DELETE] = FLAG_CHANGE,   [ACTION_EXEC] = FLAG_EXEC,
        [ACTION_CONNECT] = FLAG_NETWORK, [ACTION_LOOKUP] = FLAG_NETWORK,
        [ACTION_LISTEN] = FLAG_NETWORK,  [ACTION_REQUEST] = FLAG_NETWORK,
    };

    return by_action[event->action] | (event->reads ? FLAG_READ : 0) |
           (event->denied ? FLAG_DENIED : 0) | (event->would_stop ? FLAG_WOULD_STOP : 0) |
           (event->probe ? FLAG_PROBE : 0) | (event->obstacle ? FLAG_FAILED : 0);
}

void page_add(struct page *page, const struct event *event, bool is_in_finding)
{
    const struct entry *entry = event->entry;
    int64_t step = 0;
    char op[32];

    patch_filter_note(&page->filter, event);
    if (page->row_count == MOST_ROWS || page->bytes >= MOST_PAGE_BYTES) {
        page->left_out++;
        return;
    }
    if (page->row_count++ == 0)
        view_start(&page->view, entry);

    int64_t time = time_of(page, entry);
    struct span quoted = entry_get(entry, "op");
    snprintf(op, sizeof op, "%.*s", (int)quoted.length - 2, quoted.start + 1);
    json_add_integer(&page->rows, NULL, entry->seq - page->last_seq);
    json_add_integer(&page->rows, NULL, page->row_count == 1 ? 0 : time - page->last_time);
    json_add_integer(&page->rows, NULL, event->process ? (int64_t)event->process->number : -1);
    scan_integer(entry_get(entry, "step"), &step);
    json_add_integer(&page->rows, NULL, step);
    json_add_integer(&page->rows, NULL, flags_of(event) | (is_in_finding ? FLAG_FINDING : 0));
    add_cell(page, op);
    add_cell(page, event_target(event));
    add_cell(page, event_subject(event));
    add_cell(page, view_describe(&page->view, entry));
    page->last_seq = entry->seq;
    page->last_time = time;
    if (page->rows.length + page->strings.length >= BATCH_BYTES)
        write_batch(page);
}

static void end_data(struct page *page, FILE *escaped, const struct buffer *rest)
{
    fputs(buffer_text(rest), escaped);
    fflush(escaped);
    fputs("</script>\n", page->file);
}

/* The work comes first, as it may add to the notices. */
static int write_data(struct page *page, struct report *report)
{
    AUTO_FCLOSE FILE *escaped =
        fopencookie(page->file, "w", (cookie_io_functions_t){.write = write_json});
    AUTO_BUFFER struct buffer work = {0};
    AUTO_BUFFER struct buffer summary = {0};
    const struct report_style style = {.without_changes = true, .stream = escaped};

    if (!escaped)
        return negative_errno();
    fputs("<script type=\"application/json\" id=\"work\">", page->file);
    page_work_json(report, &page->filter, page->run, &style, &work);
    end_data(page, escaped, &work);
    fputs("<script type=\"application/json\" id=\"summary\">", page->file);
    report_json(report, &style, &summary);
    end_data(page, escaped, &summary);
    return work.overflowed || summary.overflowed ? -EFBIG : 0;
}

int page_finish(struct page *page, struct report *report, struct error *error)
{
    if (page->left_out)
        report_notice(report,
                      "the page's tables hold the first %" PRIu64
                      " records, and not the last %" PRIu64,
                      page->row_count, page->left_out);
    write_batch(page);

    int result = write_data(page, report);
    for (const char *const *script = scripts; *script; script++)
        fprintf(page->file, "<script>%s</script>\n", *script);
    if (result == 0 &&
        (fflush(page->file) != 0 || ferror(page->file) || rename(page->draft, page->path) < 0))
        result = negative_errno();
    if (result < 0)
        return error_system(error, result, "cannot write %s", page->path);
    free(take_pointer(&page->draft));
    return 0;
}

void page_free(struct page **owner)
{
    struct page *page = take_pointer(owner);

    if (!page)
        return;
    close_stream(&page->file);
    if (page->draft)
        unlink(page->draft);
    patch_filter_free(&page->filter);
    view_free(&page->view);
    buffer_free(&page->cell);
    buffer_free(&page->rows);
    buffer_free(&page->strings);
    map_free(&page->numbers);
    free(page->draft);
    free(page->path);
    free(page);
}
