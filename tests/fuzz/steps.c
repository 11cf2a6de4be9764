/* Takes arbitrary bytes for a log and lists its steps, and for a script and takes its wrapper off.
 */
#include <sys/mman.h>

#include "audit/shell_command.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/steps/overlap.h"
#include "tools/steps/reading.h"
#include "tools/steps/table.h"
#include "tools/steps/unwrap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void require_visible(const struct buffer *text)
{
    uint32_t character;
    size_t size;

    for (size_t i = 0; i < text->length; i += size) {
        size = text_decode(text->data + i, text->length - i, &character);
        require(size && (character == '\n' || text_is_visible(character)));
    }
}

static void list_steps(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("log", MFD_CLOEXEC);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", fd);
    AUTO_STEP_LIST struct step_list list = {0};
    AUTO_BUFFER struct buffer text = {0};
    const struct step_style style = {.width = 80};
    const struct step_changes none = {0};
    struct error ignored;

    require(file_write_all(fd, data, size) == 0);
    reading_add_log(&list, path, &ignored);
    overlaps_find(&list);
    for (size_t i = 0; i < list.count; i++) {
        table_add_step(&text, &list, &list.steps[i], &none, &style);
        table_add_json(&text, &list.steps[i], &none);
    }
    table_add_rest(&text, &list, &style);
    require_visible(&text);
}

static void unwrap(char *script)
{
    AUTO_BUFFER struct buffer line = {0}, command = {0};
    struct entry entry;

    shell_is_housekeeping(script);
    buffer_add_text(&line, "{\"seq\":0,\"op\":\"step\",\"prev\":\"\"");
    json_add_texts(&line, "argv", (char *[]){"sh", "-c", script, NULL});
    json_end_object(&line);
    require(entry_parse((struct span){line.data, line.length}, &entry));
    unwrap_command(&entry, &command);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = must_copy_bytes(data, size);

    list_steps(data, size);
    unwrap(text);
    return 0;
}
