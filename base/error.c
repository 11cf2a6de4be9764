/* Errors for people. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"

static void add_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->text);

    snprintf(error->text + used, sizeof error->text - used, ": %s", cause);
}

void error_format(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

int error_system(struct error *error, int result, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    add_cause(error, strerror(-result));
    return result;
}

int error_wrap(struct error *error, int result, const char *format, ...)
{
    struct error cause = *error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    add_cause(error, cause.text);
    return result;
}

int error_report(const struct error *error)
{
    say("%s", error->text);
    return EXIT_OWN_FAILURE;
}

void say_into(struct buffer *line, const char *text)
{
    buffer_add_text(line, "sysgate: ");
    text_escape(line, text);
}

void say(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    say_into(&line, text);
    buffer_add_text(&line, length >= (int)sizeof text ? "...\n" : "\n");
    file_write_all(STDERR_FILENO, line.data, line.length);
}
