/* Copies of questions, which own their texts. */
#include "supervisor/prompt/question.h"

#include <stdlib.h>

#include "base/memory.h"

static char *copy_if_any(const char *text)
{
    return text ? must_copy(text) : NULL;
}

static char **copy_words(char *const *words)
{
    size_t count = 0;

    while (words && words[count])
        count++;

    char **copy = must_allocate(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = must_copy(words[i]);
    return copy;
}

struct question *question_copy(const struct question *question)
{
    struct question *copy = must_allocate(1, sizeof *copy);

    *copy = *question;
    copy->subject = copy_if_any(question->subject);
    copy->shown = copy_if_any(question->shown);
    copy->rule = copy_if_any(question->rule);
    copy->argv = copy_words(question->argv);
    copy->lineage = copy_if_any(question->lineage);
    copy->earlier = copy_if_any(question->earlier);
    copy->stack = copy_if_any(question->stack);
    copy->change = copy_if_any(question->change);
    copy->reason = copy_if_any(question->reason);
    copy->warning = copy_if_any(question->warning);
    copy->under = copy_if_any(question->under);
    copy->folder = copy_if_any(question->folder);
    copy->shown_folder = copy_if_any(question->shown_folder);
    for (size_t i = 0; i < question->width_count; i++)
        copy->widths[i] = copy_if_any(question->widths[i]);
    return copy;
}

void question_free(struct question *question)
{
    if (!question)
        return;
    free(question->subject);
    free(question->shown);
    free(question->rule);
    for (char **word = question->argv; word && *word; word++)
        free(*word);
    free(question->argv);
    free(question->lineage);
    free(question->earlier);
    free(question->stack);
    free(question->change);
    free(question->reason);
    free(question->warning);
    free(question->under);
    free(question->folder);
    free(question->shown_folder);
    for (size_t i = 0; i < question->width_count; i++)
        free(question->widths[i]);
    free(question);
}
