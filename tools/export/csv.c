/* Records as CSV (RFC 4180), in which nothing that a run chose can become a formula. */
#include "base/array.h"
#include "base/text.h"
#include "tools/export/export.h"

static const char *const columns[] = {
    "seq",     "time",   "op",   "pid",    "ppid",  "exe",       "path",        "to",
    "access",  "argv",   "cwd",  "host",   "addr",  "port",      "protocol",    "name",
    "verdict", "would",  "kind", "rule",   "asked", "error",     "exit",        "signal",
    "via",     "method", "url",  "status", "login", "namespace", "fingerprint",
};

void export_csv_heading(struct buffer *out)
{
    buffer_add_text(out, "run");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        buffer_format(out, ",%s", columns[i]);
    buffer_add_text(out, "\r\n");
}

/* Importers can be told to trim spaces and quotes, and some locales take the full-width signs. */
static bool starts_formula(const char *text)
{
    static const char *const wide_signs[] = {"\uff1d", "\uff0b", "\uff0d", "\uff20"};

    text += strspn(text, " \"");
    for (size_t i = 0; (unsigned char)*text >= 0x80 && i < COUNT_OF(wide_signs); i++)
        if (text_after(text, wide_signs[i]))
            return true;
    return *text && strchr("=+-@", *text);
}

/* Where the separator is ";", a spreadsheet splits at that even inside our quotes. */
static void add_cell(struct exporter *exporter, struct buffer *out)
{
    buffer_truncate(&exporter->escaped, 0);
    text_escape(&exporter->escaped, buffer_text(&exporter->text));

    const char *text = buffer_text(&exporter->escaped);
    buffer_add_text(out, starts_formula(text) ? "\"'" : "\"");
    for (const char *special; (special = strpbrk(text, "\";")); text = special + 1) {
        buffer_add(out, text, (size_t)(special - text));
        buffer_add_text(out, *special == '"' ? "\"\"" : starts_formula(special + 1) ? ";'" : ";");
    }
    buffer_add_text(out, text);
    buffer_add_byte(out, '"');
}

/* Most values are a cell just as the log has them, quotes included. */
static bool is_plain(struct span value)
{
    for (size_t i = 0; i < value.length; i++)
        if (value.start[i] == '\\' || value.start[i] == ';' || (unsigned char)value.start[i] > '~')
            return false;
    return value.start[0] == '"' && !strchr(" =+-@", value.start[1]);
}

/* As entry_get(), which measures its key again for each member unless that is a constant. */
static struct span find(const struct entry *entry, const char *key)
{
    size_t length = strlen(key);

    for (size_t i = entry->member_count; i-- > 0;)
        if (entry->members[i].key.length == length &&
            memcmp(entry->members[i].key.start, key, length) == 0)
            return entry->members[i].value;
    return (struct span){0};
}

static void add_column(struct exporter *exporter, const struct entry *entry, const char *key,
                       struct buffer *out)
{
    struct span value = find(entry, key);
    int64_t number;

    if (!value.start)
        return;
    buffer_truncate(&exporter->text, 0);
    if (is_plain(value) || scan_integer(value, &number)) {
        buffer_add(out, value.start, value.length);
    } else if (text_equal(key, "argv")) {
        entry_command(entry, &exporter->text);
        add_cell(exporter, out);
    } else if (entry_bytes(entry, key, &exporter->text)) {
        add_cell(exporter, out);
    }
}

void export_csv(struct exporter *exporter, const struct entry *entry, struct buffer *out)
{
    if (entry_is(entry, "op", "start")) {
        buffer_truncate(&exporter->run, 0);
        add_column(exporter, entry, "id", &exporter->run);
    }
    buffer_add_text(out, buffer_text(&exporter->run));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        buffer_add_byte(out, ',');
        add_column(exporter, entry, columns[i], out);
    }
    buffer_add_text(out, "\r\n");
}
