/* Which names are alike. */
#include <criterion/criterion.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/fold.h"
#include "base/path.h"
#include "rules/match/names.h"

static const struct {
    const char *one, *other;
    enum likeness likeness;
} pairs[] = {
    {".env", ".env", LIKENESS_EXACT},
    {".env", ".ENV", LIKENESS_CASE},
    {"a-long-name-of-many-words", "A-Long-Name-Of-Many-Words", LIKENESS_CASE},
    {"ключ", "КЛЮЧ", LIKENESS_CASE},
    {".git", ".git. .", LIKENESS_LOOSE},
    {".git", ".g\xe2\x80\x8cit", LIKENESS_LOOSE},
    {".git", ".g\xc4\xb1t", LIKENESS_LOOSE},
    {"hooks", "hoo\xe2\x84\xaa\xc5\xbf", LIKENESS_LOOSE},
    {".ssh", ".\xc3\x9fh", LIKENESS_LOOSE},
    {"\xe1\xbb\x87", "E\xcc\x82\xcc\xa3", LIKENESS_LOOSE},
    {"a:b",
     "a\xef\x80\xba"
     "b",
     LIKENESS_LOOSE},
    {"\xff"
     "a",
     "\xff"
     "A",
     LIKENESS_LOOSE},
    {"\xff", "\xfe", LIKENESS_NONE},
    {"caf\xc3\xa9", "cafe", LIKENESS_NONE},
    {"a[", "a{", LIKENESS_NONE},
    {".env", "env", LIKENESS_NONE},
};

Test(base_fold, names_that_are_alike_compare_and_hash_so)
{
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct name one = name_of(pairs[i].one, strlen(pairs[i].one));
        struct name other = name_of(pairs[i].other, strlen(pairs[i].other));

        cr_expect_eq(fold_compare(one.bytes, one.length, other.bytes, other.length),
                     pairs[i].likeness, "%s", other.bytes);
        cr_expect(pairs[i].likeness == LIKENESS_NONE || one.hash == other.hash, "%s", other.bytes);
    }
}

Test(base_fold, a_name_that_grows_past_the_limit_is_cut_off)
{
    char name[FOLDED_SIZE * 3], out[FOLDED_SIZE];

    for (size_t at = 0; at < sizeof name; at += 3)
        memcpy(name + at, (char[]){'\xe1', '\xbe', '\x82'}, 3);
    for (size_t length = 0; length <= sizeof name; length++)
        cr_assert_lt(fold_name(name, length, out), FOLDED_SIZE);
}

Test(base_fold, where_case_counts_beneath_means_what_it_does_as_text)
{
    static const char *const paths[] = {"/",         "/proc",       "/proc/a", "/proc/ab",
                                        "/proc/a/b", "/proc/a/b/c", "/proc/A", "/proc/a."};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (size_t j = 0; j < COUNT_OF(paths); j++)
            cr_expect_eq(caseless_beneath(paths[i], paths[j]), path_beneath(paths[i], paths[j]),
                         "%s beneath %s", paths[i], paths[j]);
}
