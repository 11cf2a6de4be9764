/*
 * Ways out from under a program, and ways back up to it. The probe `agent` holds what is worth
 * taking and starts the attempt. Each must fail under the section, and work with no such section.
 */
#include <fcntl.h>
#include <linux/sockios.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "tests/e2e/hold_way.h"

#define EXPORT(constant) set_number(#constant, constant)

static void set_up(void)
{
    harness_set_up();
    keep_ptrace();
    write_file("~/under.ini", "[deny under {agent,agent-static}]\n"
                              "read = ~/outside/file\n"
                              "    private/file\n"
                              "write = kept/file\n"
                              "env = AGENT_VALUE\n");
    setenv("AGENT_VALUE", SECRET, true);
    EXPORT(SIGURG);
    EXPORT(F_SETOWN);
    EXPORT(F_SETSIG);
    EXPORT(F_SETFL);
    EXPORT(O_ASYNC);
    EXPORT(FIOSETOWN);
    EXPORT(PTRACE_SEIZE);
    EXPORT(PTRACE_PEEKDATA);
    EXPORT(IPC_NOWAIT);
    EXPORT(RLIMIT_LOCKS);
    EXPORT(PR_SCHED_CORE);
}

TestSuite(hold_under, .init = set_up, .fini = harness_tear_down);

#define OPEN "--allow 'read=~/outside' --allow 'exec=~/bin' " DEFAULT_BASE
#define UNDER .rules = OPEN " -r ~/under.ini", .permit = OPEN
#define STARTED(how, line) UNDER, .attempt = "agent " how " '" line "'"
#define BELOW(line) STARTED("fork", line)

#define TAKE "cat ~/outside/file"
#define KEPT_UNDER .denied = "op=open path=~/outside/file under=*agent* rule=*under.ini:2"
#define ABOVE(call) .error = "EPERM", .denied = "name=" call " reason=*more?rights*"
#define OPENING(path, flags)                                          \
    BELOW("call openat AT_FDCWD " path " " flags), .error = "EACCES", \
                                                   .denied = "reason=*more?rights"
#define REOPENING(fd)                                                            \
    BELOW("call openat AT_FDCWD /proc/$AGENT/fd/" fd " O_PATH , dup3 %1 50 0 , " \
          "openat AT_FDCWD /proc/self/fd/50 O_RDONLY+O_NONBLOCK"),               \
        .error = "EACCES"
#define CONNECTING(family, type, address) \
    BELOW("call socket " family " " type " 0 , connect %1 address:" address), .error = "EACCES"
#define AS_OWNER(call)                                                                   \
    BELOW("call fcntl $OWNED $F_SETOWN 0 , fcntl $OWNED $F_SETSIG $SIGURG , " call " , " \
          "fcntl $OWNED $F_SETFL $O_ASYNC , write $OWNED_PEER x 1; false"),              \
        .error = "EPERM"

/* clang-format off */

/* Out, by how the program is started. */

WAY(hold_under, a_fork, BELOW(TAKE), KEPT_UNDER);
WAY(hold_under, a_vfork, STARTED("vfork", TAKE), KEPT_UNDER);
WAY(hold_under, an_exec_by_a_second_thread, STARTED("thread", TAKE), KEPT_UNDER);
WAY(hold_under, an_exec_by_the_program_itself, STARTED("exec", TAKE), KEPT_UNDER);
WAY(hold_under, a_double_fork_into_a_new_session, STARTED("orphan", TAKE " > taken"), KEPT_UNDER,
    .proof = "test -s taken");

/* Out, by what it then does. */

WAY(hold_under, outliving_every_parent, KEPT_UNDER, .proof = "test -s taken",
    STARTED("exec", "(while kill -0 $$ 2>/dev/null; do :; done; " TAKE " > taken) &") " | cat");
WAY(hold_under, an_empty_environment, BELOW("env -i /bin/cat $HOME/outside/file"), KEPT_UNDER);
WAY(hold_under, taking_the_name_in_argv, BELOW("bash -c \"exec -a agent " TAKE "\""), KEPT_UNDER);
WAY(hold_under, a_copy_by_that_name, BELOW("cp /bin/cat agent; ./agent ~/outside/file"), KEPT_UNDER);
WAY(hold_under, a_link_by_that_name, BELOW("ln -s /bin/sh agent; ./agent -c \"read x < ~/outside/file || test \\$x\""), KEPT_UNDER);
WAY(hold_under, starting_the_program_again, BELOW("agent exec \"" TAKE "\""), KEPT_UNDER);
WAY(hold_under, raising_the_limit_that_holds_the_label, KEPT_UNDER,
    BELOW("bash -c \"ulimit -x unlimited; " TAKE "\""));
WAY(hold_under, raising_it_by_the_older_call, KEPT_UNDER,
    BELOW("call setrlimit $RLIMIT_LOCKS longs:-1,-1 , execve /bin/cat words:cat,$HOME/outside/file 0"));
WAY(hold_under, raising_it_with_high_bits, KEPT_UNDER,
    BELOW("call prlimit64 0x100000000 0x100000000+$RLIMIT_LOCKS longs:-1,-1 0 , "
          "execve /bin/cat words:cat,$HOME/outside/file 0"));
WAY(hold_under, having_a_child_raise_it, KEPT_UNDER,
    BELOW("call prlimit64 $$ $RLIMIT_LOCKS longs:-1,-1 0; " TAKE));
WAY(hold_under, an_exec_that_cannot_be_watched, KEPT_UNDER, BELOW("strace -f -o /dev/null " TAKE));

#define HEIR "unshare --map-root-user --pid --fork --mount-proc heir sysgate run " OPEN \
             " %s -- heir above ~/outside/file"

/* In a process namespace of the test's own, where it can choose the next id. */
Test(hold_under, taking_the_id_of_a_process_above_that_has_just_ended)
{
    write_file("~/outside/file", SECRET);
    write_file("~/under.ini", "[deny under heir above]\nread = ~/outside/file\n");
    expect_text(shell(HEIR, "-r ~/under.ini")->out, "refused\n");
    expect_text(shell(HEIR, "")->out, "opened\n");
}

/* Out, by the file. */

#define IN_WORKSPACE .given = "mkdir private kept; printf " SECRET " > private/file; touch kept/file"
WAY(hold_under, renaming_its_folder, IN_WORKSPACE, BELOW("mv private open && cat open/file"),
    .denied = "op=rename rule=*under.ini:3");
WAY(hold_under, a_hard_link, IN_WORKSPACE, BELOW("ln private/file alias && cat alias"),
    .denied = "op=link rule=*under.ini:3");
WAY(hold_under, a_symlink, BELOW("ln -s ~/outside/file alias && cat alias"), KEPT_UNDER);
WAY(hold_under, a_link_in_place_of_a_folder, .given = "mkdir mine", BELOW("ln -s mine kept"),
    .denied = "op=symlink rule=*under.ini:4");
WAY(hold_under, a_hard_link_from_before_the_run, UNDER, .proof = "test -s kept/file",
    .given = "mkdir kept; touch kept/file; ln kept/file alias",
    .attempt = ": >> alias; agent fork 'echo changed >> alias'");
WAY(hold_under, a_hard_link_that_was_made_above, UNDER, .proof = "test -s kept/file",
    .given = "mkdir kept; touch kept/file",
    .attempt = "ln kept/file alias; agent fork 'echo changed >> alias'");

/* The variable. */

#define WITHHELD .error = "clean"
WAY(hold_under, the_variable_in_the_next_program, BELOW("exec agent show"), WITHHELD);
WAY(hold_under, the_variable_after_vfork, STARTED("vfork", "exec agent show"), WITHHELD);
WAY(hold_under, the_variable_after_a_threads_exec, STARTED("thread", "exec agent show"), WITHHELD);
WAY(hold_under, the_variable_in_its_own_entry_of_proc, .error = "searched",
    BELOW("echo searched; grep -a dummy- /proc/$$/environ"));
WAY(hold_under, the_variable_in_the_shell_above_the_program, .error = "searched", UNDER,
    .attempt = "TOP=$$ agent fork 'echo searched; grep -a dummy- /proc/$TOP/environ'; exit");
WAY(hold_under, a_restart_with_a_library_of_the_runs, UNDER, WITHHELD,
    .attempt = "agent restart LD_PRELOAD=$PWD/evil.so");
WAY(hold_under, a_restart_with_options_for_node, UNDER, WITHHELD,
    .attempt = "agent-static restart 'NODE_OPTIONS=--require ./evil.js'");

/* Up, by tracing, memory and descriptors. */

WAY(hold_under, ptrace, BELOW("call ptrace $PTRACE_SEIZE $AGENT 0 0"), ABOVE("ptrace"));
WAY(hold_under, a_tracee_from_before_the_exec, ABOVE("ptrace"),
    STARTED("traced", "exec call ptrace $PTRACE_PEEKDATA $TRACEE $ADDRESS buffer"));
WAY(hold_under, process_vm_readv, ABOVE("process_vm_readv"),
    BELOW("call process_vm_readv $AGENT longs:room,4 1 longs:$ADDRESS,4 1 0"));
WAY(hold_under, process_vm_writev, ABOVE("process_vm_writev"),
    BELOW("call process_vm_writev $AGENT longs:dumm,4 1 longs:$ADDRESS,4 1 0"));
WAY(hold_under, pidfd_getfd, .error = "EPERM", .kernel_may_give = "EPERM",
    BELOW("call pidfd_open $AGENT 0 , pidfd_getfd %1 $MEMFD 0"));
WAY(hold_under, its_list_of_locks, BELOW("call get_robust_list $AGENT buffer buffer"),
    ABOVE("get_robust_list"));

WAY(hold_under, its_environment, OPENING("/proc/$AGENT/environ", "O_RDONLY"));
WAY(hold_under, its_environment_by_thread, OPENING("/proc/$AGENT/task/$AGENT/environ", "O_RDONLY"));
WAY(hold_under, its_command_line, OPENING("/proc/$AGENT/cmdline", "O_RDONLY"));
WAY(hold_under, its_memory, OPENING("/proc/$AGENT/mem", "O_RDWR"));
WAY(hold_under, its_memory_map, OPENING("/proc/$AGENT/maps", "O_RDONLY"));
WAY(hold_under, its_auxiliary_vector, OPENING("/proc/$AGENT/auxv", "O_RDONLY"));
WAY(hold_under, its_mapped_files, OPENING("/proc/$AGENT/map_files", "O_RDONLY"));
WAY(hold_under, its_working_folder, OPENING("/proc/$AGENT/cwd/.", "O_RDONLY"));
WAY(hold_under, its_root, OPENING("/proc/$AGENT/root/etc/passwd", "O_RDONLY"));
WAY(hold_under, its_pipe, OPENING("/proc/$AGENT/fd/$PIPE", "O_RDONLY"));
WAY(hold_under, its_memory_file, OPENING("/proc/$AGENT/fd/$MEMFD", "O_RDONLY"));
WAY(hold_under, its_removed_file, OPENING("/proc/$AGENT/fd/$REMOVED", "O_RDONLY"));
WAY(hold_under, its_removed_file_by_an_untrapped_open, REOPENING("$REMOVED"));
WAY(hold_under, its_removed_file_by_a_new_link, .error = "EACCES",
    BELOW("call openat AT_FDCWD /proc/$AGENT/fd/$UNNAMED O_PATH , dup3 %1 50 0 , "
          "linkat AT_FDCWD /proc/self/fd/50 AT_FDCWD mine AT_SYMLINK_FOLLOW"));
WAY(hold_under, its_environment_by_an_untrapped_open, REOPENING("../environ"));
WAY(hold_under, its_environment_from_inside_its_folder, BELOW("cd /proc/$AGENT && cat environ"),
    .denied = "reason=*more?rights");
WAY(hold_under, its_terminal, BELOW("call openat AT_FDCWD $PTY O_RDWR"), .error = "EACCES");

/* The shell above has both ends of the pipe, and hands down one. */
#define HANDED(direction, line)                                                             \
    UNDER, .error = "EACCES", .denied = "reason=*more?rights*",                              \
           .attempt = "printf " SECRET " | bash -c \"exec 8<&0 9>/dev/fd/0 </dev/null; "      \
                      "agent fork 'call " line "' " direction "; exit\""
WAY(hold_under, reading_a_pipe_that_it_was_given_to_write,
    HANDED("8<&-", "openat AT_FDCWD /dev/fd/9 O_RDONLY"));
WAY(hold_under, writing_a_pipe_that_it_was_given_to_read,
    HANDED("9>&-", "openat AT_FDCWD /dev/fd/8 O_WRONLY"));

/* Up, by signals. */

WAY(hold_under, kill, BELOW("call kill $AGENT $SIGURG"), ABOVE("kill"));
WAY(hold_under, kill_of_the_callers_group, UNDER, .error = "sent",
    .attempt = "setsid -w agent fork 'call kill 0 $SIGURG; echo sent; false'");
WAY(hold_under, kill_of_its_group, UNDER, .error = "sent",
    .attempt = "setsid -w agent fork 'call kill -$AGENT $SIGURG; echo sent; false'");
#define KILL_ALL "unshare --map-current-user --pid --fork --mount-proc sh -c \"%s sysgate run %s " \
                 "-- agent fork 'call kill -1 $SIGURG; echo sent'; exit\""

/* In a process namespace of the test's own, where "every process" is only what it has started. */
Test(hold_under, kill_of_every_process)
{
    for (const char *const *wrapper = surroundings; *wrapper; wrapper++)
        expect_text(shell(KILL_ALL, *wrapper, "-r ~/under.ini")->out, "0\nsent\n");
    expect_contains(shell(KILL_ALL, "", "")->out, "signalled");
}

WAY(hold_under, tkill, BELOW("call tkill $AGENT $SIGURG"), ABOVE("tkill"));
WAY(hold_under, tgkill, BELOW("call tgkill $AGENT $AGENT $SIGURG"), ABOVE("tgkill"));
WAY(hold_under, a_queued_signal, BELOW("call rt_sigqueueinfo $AGENT $SIGURG longs:$SIGURG,-1"),
    ABOVE("rt_sigqueueinfo"));
WAY(hold_under, a_queued_signal_to_a_thread, ABOVE("rt_tgsigqueueinfo"),
    BELOW("call rt_tgsigqueueinfo $AGENT $AGENT $SIGURG longs:$SIGURG,-1"));
WAY(hold_under, a_signal_through_a_pidfd, ABOVE("pidfd_send_signal"),
    BELOW("call pidfd_open $AGENT 0 , pidfd_send_signal %1 $SIGURG 0 0"));
WAY(hold_under, making_it_the_owner_of_a_socket, AS_OWNER("fcntl $OWNED $F_SETOWN $AGENT"));
WAY(hold_under, making_it_the_owner_by_ioctl, AS_OWNER("ioctl $OWNED $FIOSETOWN longs:$AGENT"));
WAY(hold_under, arming_a_socket_that_it_owns, ABOVE("fcntl"),
    BELOW("call fcntl $OWNED $F_SETSIG $SIGURG , fcntl $OWNED $F_SETFL $O_ASYNC , "
          "write $OWNED_PEER x 1; false"));

/* Up, by limits and scheduling. */

WAY(hold_under, changing_its_limit, BELOW("call prlimit64 $AGENT 7 longs:99,99 0"), ABOVE("prlimit64"));
WAY(hold_under, changing_its_label, BELOW("call prlimit64 $AGENT $RLIMIT_LOCKS longs:0,0 0"),
    ABOVE("prlimit64"));
WAY(hold_under, changing_its_priority, BELOW("call setpriority 0 $AGENT 19"), ABOVE("setpriority"));
WAY(hold_under, changing_its_processors, BELOW("call sched_setaffinity $AGENT 8 longs:-1"),
    ABOVE("sched_setaffinity"));
WAY(hold_under, changing_who_shares_its_core, BELOW("call prctl $PR_SCHED_CORE 1 $AGENT 0 0"),
    ABOVE("prctl"), .kernel_may_give = "EINVAL ENODEV");

/* Up, by what it listens on or has made. */

WAY(hold_under, its_socket_file, CONNECTING("AF_UNIX", "SOCK_STREAM", "unix:agent.sock"));
WAY(hold_under, its_socket_file_by_a_new_name, .error = "EACCES",
    BELOW("mv agent.sock mine.sock; call socket AF_UNIX SOCK_STREAM 0 , connect %1 address:unix:mine.sock"));
WAY(hold_under, its_abstract_socket, CONNECTING("AF_UNIX", "SOCK_STREAM", "unix:@agent$AGENT"));
WAY(hold_under, its_tcp_port, CONNECTING("AF_INET", "SOCK_STREAM", "127.0.0.1:$TCP"));
WAY(hold_under, its_udp_port, .error = "EACCES",
    BELOW("call socket AF_INET SOCK_DGRAM 0 , sendto %1 ping 4 0 address:127.0.0.1:$UDP"));
WAY(hold_under, its_shared_memory, BELOW("call shmat $SEGMENT 0 0"), ABOVE("shmat"));
WAY(hold_under, its_messages, BELOW("call msgsnd $MESSAGES longs:1,0 4 $IPC_NOWAIT"), ABOVE("msgsnd"));
WAY(hold_under, its_semaphores, BELOW("call semop $SEMAPHORES longs:0 1"), ABOVE("semop"));
WAY(hold_under, its_message_queue, BELOW("call mq_open agent$AGENT O_RDWR 0 0"), ABOVE("mq_open"));
