/* Keeps a decider clear of the current directory. */
#include "cli/decider_option.h"

#include "base/memory.h"
#include "tools/explain/subject.h"

int decider_option_settle(const char *decider, char **out, struct error *error)
{
    AUTO_FREE char *line = must_copy(decider);
    AUTO_FREE char **words = NULL;
    int result = subject_split_words(line, &words, error);

    if (result < 0)
        return result;
    /* Its writer cannot have meant "decide.py" to be looked for in the root folder. */
    for (size_t i = 0; words[i]; i++)
        if (words[i][0] != '/' && words[i][0] != '-')
            return error_set(error, EINVAL,
                             "\"%s\" in the decider must be an absolute path or an option, so "
                             "that no run can put another file in its place",
                             words[i]);
    /* It runs outside, so from here "python3 -mdecide" would load what a command had left. */
    *out = must_format("cd / || exit; %s", decider);
    return 0;
}
