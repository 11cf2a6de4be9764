/* The cells that the tables of `runs` and `sessions` share. */
#include "cli/run_cells.h"

#include "base/home.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "tools/attach/attach.h"
#include "tools/log/view.h"

time_t run_started(const struct overview *run)
{
    return attach_time_of(&run->start);
}

struct cell started_cell(const struct overview *run)
{
    time_t started = run_started(run);
    struct cell cell = {"-"};
    struct tm parts;

    if (started && localtime_r(&started, &parts))
        strftime(cell.text, sizeof cell.text, "%Y-%m-%d %H:%M:%S", &parts);
    return cell;
}

/* From "~" where it can be. On a terminal it is the end that is kept, as that names the project. */
void add_workspace_cell(const struct overview *run, struct buffer *out)
{
    AUTO_FREE char *home = home_folder();
    AUTO_BUFFER struct buffer path = {0};
    bool known = entry_bytes(&run->start, "workspace", &path);
    const char *inside = known && home && home[1] ? path_beneath(buffer_text(&path), home) : NULL;
    AUTO_FREE char *whole = inside ? must_format("~%s%s", *inside ? "/" : "", inside)
                                   : must_copy(known ? buffer_text(&path) : "-");
    const char *shown = whole;
    size_t width = 0;

    if (isatty(STDOUT_FILENO) && strlen(whole) > WORKSPACE_WIDTH) {
        width = view_add_within(out, "...", SIZE_MAX);
        shown += strlen(whole) - (WORKSPACE_WIDTH - width);
        while ((*shown & 0xc0) == 0x80)
            shown++;
    }
    width += view_add_within(out, shown, SIZE_MAX);
    buffer_format(out, "%*s  ", width < WORKSPACE_WIDTH ? WORKSPACE_WIDTH - (int)width : 0, "");
}

void add_copied_value(struct buffer *out, const char *key, struct span value)
{
    json_add_raw(out, key, value.start ? "" : "null");
    buffer_add(out, value.start, value.length);
}
