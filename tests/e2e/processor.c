/* What a program can do only on aarch64. */
#include "tests/e2e/harness.h"

#ifdef __aarch64__

SUITE(processor);

Test(processor, a_path_behind_a_tagged_pointer_is_judged_as_any_other)
{
    write_file("notes", "private");
    write_file("main.c", "#include <fcntl.h>\n"
                         "#include <sys/prctl.h>\n"
                         "int main(int count, char **words) {\n"
                         "    prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);\n"
                         "    return open((char *)((long)words[1] | 0xb4L << 56), O_RDONLY) < 0;\n"
                         "}\n");
    prepare("gcc main.c");

    for (const char *const *wrapper = WORDS("", "outer no-ptrace"); *wrapper; wrapper++) {
        wrap_sysgate(*wrapper);
        expect_status(supervised("", "./a.out notes"), 0);
        expect_status(supervised("--deny read=notes", "./a.out notes"), 1);
        expect_record("op=open", "path=./notes", "verdict=deny");
    }
}

Test(processor, a_stack_of_signed_return_addresses_is_traced)
{
    write_file("notes", "private");
    write_file("main.c", "#include <fcntl.h>\n"
                         "int inner(void) { return open(\"notes\", O_RDONLY) < 0; }\n"
                         "int outer(void) { return inner(); }\n"
                         "int main(void) { return outer(); }\n");
    prepare("gcc -mbranch-protection=standard main.c");

    expect_status(supervised("--stacks --deny read=notes", "./a.out"), 1);
    expect_record("verdict=deny", "stack.1.function=inner", "stack.2.function=outer",
                  "stack.3.function=main");
}

#endif
