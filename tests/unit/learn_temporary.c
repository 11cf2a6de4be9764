/* Which part of a name learning takes to be random. */
#include <criterion/criterion.h>

#include "base/array.h"
#include "tools/learn/learner.h"

Test(learn_temporary, the_random_part_of_a_name_becomes_a_glob)
{
    static const struct {
        const char *name;
        bool removed;
        const char *glob; /* NULL if the name is taken to be fixed */
    } cases[] = {
        {"tmp.Qg9VV6IM3T", false, "tmp.??????*"},
        {"tmpab_cdefg", false, "tmp????????"},
        {"ccdA1r5R.s", true, "cc??????*"},
        {"sedabcdef", true, "sed??????"},
        {"go-build2848113", true, "go-build[0-9]*"},
        {".agent.json.tmp.7", true, ".agent.json.tmp.[0-9]*"},
        {"config.abcdef", true, "config.??????*"},
        {"debug-20261225.log", false, "debug-[0-9]*"},
        {"config.lock", true, NULL},
        {"sedimentary", false, NULL},
        {"python3.11", false, NULL},
        {"README.md", false, NULL},
        {"...", true, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shape shape = {0};
        bool random = temporary_shape(cases[i].name, cases[i].removed, false, &shape);
        AUTO_FREE char *glob = must_format("%.*s%s", (int)shape.stem, cases[i].name, shape.glob);

        cr_expect_eq(random, cases[i].glob != NULL, "%s", cases[i].name);
        cr_expect_str_eq(glob, cases[i].glob ? cases[i].glob : "");
    }
}
