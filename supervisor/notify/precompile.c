/* A program for the build: prints `precompiled_filters` as C. */
#include <seccomp.h>
#include <stdio.h>

#include "base/error.h"
#include "supervisor/calls/table.h"
#include "supervisor/notify/compile.h"
#include "supervisor/tracee/lend.h"

static void print_variant(struct variant variant, const struct buffer *code)
{
    const struct sock_filter *instructions = (const void *)code->data;
    size_t length = code->length / sizeof *instructions;

    printf("{{%u, %d}, %zu, (const struct sock_filter[]){\n", variant.needs, variant.channel,
           length);
    for (const struct sock_filter *at = instructions; at < instructions + length; at++)
        printf("{%u, %u, %u, %uu},\n", at->code, at->jt, at->jf, at->k);
    puts("}},");
}

enum {
    API_WITH_NOTIFICATION = 5
};

int main(void)
{
    /* Those that follow from the machine and the user, or from an agent's profile. */
    const unsigned usual = 1 << NEED_NO_LANDLOCK | 1 << NEED_NO_SIGNAL_SCOPE | 1 << NEED_PRIVILEGE |
                           1 << NEED_CHANNEL | 1 << NEED_LABELS;

    /* Or libseccomp asks the kernel that builds, which may be an emulator, what it can do. */
    seccomp_api_set(API_WITH_NOTIFICATION);
    puts("#include \"supervisor/notify/compile.h\"\n"
         "const struct precompiled precompiled_filters[] = {");
    for (unsigned needs = 0; needs <= usual; needs++) {
        struct variant variant = {needs | 1 << NEED_ALWAYS,
                                  needs & 1 << NEED_CHANNEL ? HIGHEST_CHANNEL : -1};
        AUTO_BUFFER struct buffer code = {0};

        if (needs & ~usual || (needs & 1 << NEED_LABELS && !(needs & 1 << NEED_NO_SIGNAL_SCOPE)))
            continue;
        if (compile_table(variant, &code) < 0) {
            say("cannot compile the system call table");
            return EXIT_FAILURE;
        }
        print_variant(variant, &code);
    }
    puts("{{0, 0}, 0, NULL}};");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
