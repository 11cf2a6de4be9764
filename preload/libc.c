/* Finds the functions that the hooks hide. glibc and musl lay their structures out alike. */
#include "preload/libc.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdatomic.h>
#include <stddef.h>

#include "preload/machine.h"
#include "preload/protocol.h"
#include "preload/text.h"

#pragma weak dlsym
#pragma weak gnu_get_libc_version

/* glibc's second name for fopen(). */
__attribute__((weak)) FILE *_IO_fopen(const char *path, const char *mode);

typedef int (*sigaction_function)(int, const struct sigaction *, struct sigaction *);
typedef ssize_t (*sendmsg_function)(int, const struct msghdr *, int);
typedef ssize_t (*send_function)(int, const void *, size_t, int);

struct kernel_action {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    unsigned long mask;
};

static _Atomic(sigaction_function) next_sigaction;
static _Atomic(sendmsg_function) next_sendmsg;
static _Atomic(send_function) next_send;
static _Atomic(__typeof__(open) *) next_open;
static _Atomic(__typeof__(openat) *) next_openat;
static _Atomic(__typeof__(access) *) next_access;
static _Atomic(__typeof__(fopen) *) next_fopen;
static _Atomic(__typeof__(opendir) *) next_opendir;

#ifdef __x86_64__
#define RESTORER_FLAG 0x04000000u
/* Unwinders know a signal frame by these exact instructions, if no function ends just before. */
__attribute__((visibility("hidden"))) void return_from_signal(void);
__asm__(".pushsection .text\n"
        "nop\n"
        "return_from_signal: movq $15, %rax\n"
        "syscall\n"
        ".popsection");
#else
#define RESTORER_FLAG 0u
#define return_from_signal NULL
#endif

static ssize_t direct_sendmsg(int descriptor, const struct msghdr *message, int flags)
{
    return with_errno(kernel(SYS_sendmsg, descriptor, (long)message, flags));
}

static ssize_t direct_send(int descriptor, const void *bytes, size_t length, int flags)
{
    return with_errno(kernel(SYS_sendto, descriptor, (long)bytes, (long)length, flags));
}

static int direct_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct kernel_action wanted;
    struct kernel_action before = {0};

    if (action)
        wanted =
            (struct kernel_action){action->sa_handler, (unsigned)action->sa_flags | RESTORER_FLAG,
                                   return_from_signal, action->sa_mask.__val[0]};
    bool reserved = number >= __SIGRTMIN && number < SIGRTMIN;
    long result = reserved ? -EINVAL
                           : kernel(SYS_rt_sigaction, number, action ? (long)&wanted : 0,
                                    (long)&before, sizeof before.mask);
    if (with_errno(result) < 0)
        return -1;
    if (old)
        *old = (struct sigaction){.sa_handler = before.handler,
                                  .sa_mask = {{before.mask}},
                                  .sa_flags = (int)before.flags,
                                  .sa_restorer = before.restorer};
    return 0;
}

/* Before glibc 2.34, a program that does not link libdl has no dlsym(). */
void *libc_find(const char *name)
{
    return dlsym ? dlsym(RTLD_NEXT, name) : NULL;
}

/*
 * Done at load, because the hooks may be called where dlsym() may not: in a handler. But other
 * libraries' constructors can call them sooner still.
 */
__attribute__((constructor)) static void find_functions(void)
{
    next_sigaction = (sigaction_function)libc_find("sigaction") ?: direct_sigaction;
    next_sendmsg = (sendmsg_function)libc_find("sendmsg") ?: direct_sendmsg;
    next_send = (send_function)libc_find("send") ?: direct_send;
    next_open = (__typeof__(open) *)libc_find("open");
    next_openat = (__typeof__(openat) *)libc_find("openat");
    next_access = (__typeof__(access) *)libc_find("access");
    next_fopen = (__typeof__(fopen) *)libc_find("fopen") ?: _IO_fopen;
    next_opendir = (__typeof__(opendir) *)libc_find("opendir");
}

bool libc_hides_others(void)
{
    for (char **variable = __environ; variable && *variable; variable++)
        for (const char *at = after(*variable, "LD_PRELOAD="); at && *at; at++)
            if (after(at, PRELOAD_PATH))
                return at[sizeof PRELOAD_PATH - 1];
    return false;
}

bool libc_is_glibc(void)
{
    return gnu_get_libc_version != NULL;
}

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!next_sigaction)
        find_functions();
    return next_sigaction(number, action, old);
}

ssize_t libc_sendmsg(int descriptor, const struct msghdr *message, int flags)
{
    if (!next_sendmsg)
        find_functions();
    return next_sendmsg(descriptor, message, flags);
}

ssize_t libc_send(int descriptor, const void *bytes, size_t length, int flags)
{
    if (!next_send)
        find_functions();
    return next_send(descriptor, bytes, length, flags);
}

/* An allocator may call these three while it sets itself up, when dlsym() would call it back. */

int libc_open(const char *path, int flags, mode_t mode)
{
    return next_open ? next_open(path, flags, mode) : libc_openat(AT_FDCWD, path, flags, mode);
}

int libc_openat(int directory, const char *path, int flags, mode_t mode)
{
    return next_openat ? next_openat(directory, path, flags, mode)
                       : (int)with_errno(kernel(SYS_openat, directory, (long)path, flags, mode));
}

int libc_access(const char *path, int mode)
{
    return next_access ? next_access(path, mode)
                       : (int)with_errno(kernel(SYS_faccessat, AT_FDCWD, (long)path, mode));
}

FILE *libc_fopen(const char *path, const char *mode)
{
    if (!next_fopen)
        find_functions();
    return next_fopen(path, mode);
}

DIR *folder_from(int fd)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder && fd >= 0)
        kernel(SYS_close, fd);
    return folder;
}

DIR *libc_opendir(const char *path)
{
    return next_opendir ? next_opendir(path) : folder_from(libc_open(path, FOLDER_FLAGS, 0));
}
