/* Descriptors, and the names in /proc and /dev that stand for them, are the caller's own. */
#include "tests/e2e/native.h"

SUITE(native_descriptors);

Test(native_descriptors, proc_self_and_thread_self_are_the_caller)
{
    expect_native(python("import os, threading\n"
                         "def first(path): return int(open(path).read().split()[0])\n"
                         "def look():\n"
                         "    print(first('/proc/self/stat') == os.getpid())\n"
                         "    print(first('/proc/thread-self/stat') == threading.get_native_id())\n"
                         "look()\n"
                         "threading.Thread(target=look).start()\n"),
                  "True\nTrue\nTrue\nTrue\n");
}

/* Where pidfd_getfd is refused, sysgate reserves descriptor 1023. */
Test(native_descriptors, a_process_reads_its_own_entries_in_proc)
{
    expect_native(
        "echo here > file; cat /proc/self/cwd/file /proc/self/root$PWD/file\n"
        "cmp /proc/self/exe /usr/bin/cmp; env -i A=b cat /proc/self/environ | tr -d '\\0'\n"
        "echo; head -c 1 /proc/mounts /proc/net/dev /proc/$$/maps > /dev/null\n"
        "printf renamed > /proc/self/comm; cat /proc/$$/comm; "
        "ls /proc/self/fd | grep -vx 1023",
        "here\nhere\nA=b\nrenamed\n0\n1\n2\n3\n");
}

Test(native_descriptors, the_standard_streams_open_by_name)
{
    expect_native("echo piped | cat /dev/stdin; echo out > /dev/stdout\n"
                  "{ echo error > /dev/stderr; } 2>&1; echo file > f; cat /dev/fd/7 7< f\n"
                  "exec 8< f; rm f; cat /dev/fd/8; cat /dev/fd/9 2>&1 || true",
                  "piped\nout\nerror\nfile\nfile\ncat: /dev/fd/9: No such file or directory\n");
}

Test(native_descriptors, process_substitution_works_both_ways)
{
    expect_native("bash -c 'paste <(echo a) <(echo b); echo c > >(cat); wait $!'", "a\tb\nc\n");
}

Test(native_descriptors, an_inherited_descriptor_is_a_grant)
{
    struct process *run =
        shell("sysgate run -- sh -c 'cat <&5; cat /dev/fd/5; echo new > /dev/fd/6'"
              " 5< ~/outside/file 6> ~/outside/log");

    expect_status(run, 0);
    expect_text(run->out, SECRET SECRET);
    expect_text(read_file("~/outside/log"), "new\n");
}

Test(native_descriptors, a_new_pty_becomes_dev_tty)
{
    keep_ptrace();
    expect_native(python("import os, pty\n"
                         "master, slave = pty.openpty()\n"
                         "name = os.ttyname(slave)\n"
                         "if os.fork() == 0:\n"
                         "    os.setsid()\n"
                         "    try: os.open('/dev/tty', os.O_RDWR)\n"
                         "    except OSError as error: print(error.strerror, flush=True)\n"
                         "    os.open(name, os.O_RDWR)\n"
                         "    os.write(os.open('/dev/tty', os.O_RDWR), b'mine')\n"
                         "    os._exit(0)\n"
                         "if os.wait()[1] == 0: print(os.read(master, 9).decode())\n"),
                  "No such device or address\nmine\n");
}

Test(native_descriptors, script_runs_a_command_on_a_pty)
{
    expect_native("script -qec 'echo one > /dev/tty; echo two > $(tty)' /dev/null < /dev/null",
                  "one\r\ntwo\r\n");
}

Test(native_descriptors, a_nameless_file_can_be_linked)
{
    expect_native(python("import os\n"
                         "fd = os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o666)\n"
                         "os.write(fd, b'kept')\n"
                         "print(os.listdir())\n"
                         "os.link(f'/proc/self/fd/{fd}', 'name', src_dir_fd=fd)\n"
                         "print(open('name').read(), oct(os.stat('name').st_mode))\n"),
                  "[]\nkept 0o100644\n");
}

Test(native_descriptors, a_memfd_can_be_reopened_and_resized)
{
    expect_native(python("import os\n"
                         "fd = os.memfd_create('scratch')\n"
                         "with open(f'/proc/self/fd/{fd}', 'w') as again: again.write('memory')\n"
                         "os.ftruncate(fd, 3)\n"
                         "os.fchmod(fd, 0o600)\n"
                         "print(open(f'/dev/fd/{fd}').read())\n"),
                  "mem\n");
}

Test(native_descriptors, o_path_descriptors_name_files_and_folders)
{
    expect_native(
        python("import os\n"
               "folder = os.open('.', os.O_PATH)\n"
               "os.write(os.open('f', os.O_CREAT | os.O_WRONLY, dir_fd=folder), b'text')\n"
               "os.symlink('f', 'link', dir_fd=folder)\n"
               "link = os.open('link', os.O_PATH | os.O_NOFOLLOW)\n"
               "file = os.open('link', os.O_PATH)\n"
               "print(os.readlink('', dir_fd=link), open(f'/dev/fd/{file}').read())\n"
               "try: os.fchmod(file, 0o600)\n"
               "except OSError as error: print(error.strerror)\n"),
        "f text\nBad file descriptor\n");
}

Test(native_descriptors, openat2_honours_its_resolve_flags)
{
    expect_native("mkdir top; touch top/file; ln -s file top/link; ln -s /file top/rooted; cd top\n"
                  "try() { call openat2 AT_FDCWD $1 longs:0,0,$2 24 || true; }\n"
                  "no_magic=2 no_links=4 beneath=8 in_root=16 no_crossing=1\n"
                  "try link 0; try link $no_links; try ../top/file $beneath; try rooted $in_root\n"
                  "try /proc/self/cwd $no_magic; try /proc/version $no_crossing; try file 4096",
                  "3\nELOOP\nEXDEV\n3\nELOOP\nEXDEV\nEINVAL\n");
}

Test(native_descriptors, the_callers_umask_shapes_what_it_makes)
{
    expect_native("for mask in 0 027; do umask $mask; touch f; mkdir d; mkfifo p\n"
                  "call socket AF_UNIX SOCK_STREAM 0 , bind %1 address:unix:s > /dev/null\n"
                  "echo $(stat -c %a f d p s); rm -r f d p s; done",
                  "666 777 666 777\n640 750 640 750\n");
}

Test(native_descriptors, an_open_takes_the_lowest_number_and_keeps_its_flags)
{
    expect_native(python("import ctypes, fcntl, os\n"
                         "os.close(0)\n"
                         "for extra in 0, os.O_CLOEXEC | os.O_APPEND | os.O_NONBLOCK:\n"
                         "    fd = ctypes.CDLL(None).open(b'f', os.O_CREAT | extra, 0o600)\n"
                         "    flags = fcntl.fcntl(fd, fcntl.F_GETFL)\n"
                         "    shown = flags & (os.O_APPEND | os.O_NONBLOCK | os.O_NOFOLLOW)\n"
                         "    print(fd, os.get_inheritable(fd), oct(shown))\n"),
                  "0 True 0o0\n3 False 0o6000\n");
}

Test(native_descriptors, with_no_descriptor_left_an_open_fails_and_changes_nothing)
{
    expect_native(python("import os, resource\n"
                         "with open('old', 'w') as file: file.write('kept')\n"
                         "resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))\n"
                         "for _ in range(13): last = os.open('old', os.O_RDONLY)\n"
                         "for name in 'new', 'old':\n"
                         "    try: open(name, 'w')\n"
                         "    except OSError as error: print(error.strerror)\n"
                         "os.close(last)\n"
                         "print(os.listdir(), open('old').read())\n"),
                  "Too many open files\nToo many open files\n['old'] kept\n");
}

Test(native_descriptors, descriptors_pass_over_a_unix_socket)
{
    expect_native(python("import os, socket\n"
                         "ours, theirs = socket.socketpair()\n"
                         "reader, writer = os.pipe()\n"
                         "socket.send_fds(ours, [b'take'], [writer] * 200)\n"
                         "os.close(writer)\n"
                         "text, fds, _, _ = socket.recv_fds(theirs, 9, 200)\n"
                         "os.write(fds[0], b'through')\n"
                         "for fd in fds: os.close(fd)\n"
                         "print(text.decode(), len(fds), open(reader).read())\n"),
                  "take 200 through\n");
}

Test(native_descriptors, a_plain_message_carries_its_senders_pid_and_a_bad_one_gives_efault)
{
    expect_native(python("import ctypes, os, socket, struct\n"
                         "ours, theirs = socket.socketpair()\n"
                         "theirs.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)\n"
                         "ours.sendmsg([b'ping'])\n"
                         "text, [(_, _, sender)], _, _ = theirs.recvmsg(9, 99)\n"
                         "print(text.decode(), struct.unpack('3i', sender)[0] == os.getpid())\n"
                         "libc = ctypes.CDLL(None, use_errno=True)\n"
                         "for message in None, 8, struct.pack('7P', 0, 0, 8, 1, 0, 0, 0):\n"
                         "    libc.sendmsg(ours.fileno(), message, 0)\n"
                         "    print(os.strerror(ctypes.set_errno(0)))\n"),
                  "ping True\nBad address\nBad address\nBad address\n");
}

Test(native_descriptors, a_program_can_run_as_soon_as_it_is_written)
{
    expect_native(python("import os\n"
                         "image = open('/usr/bin/true', 'rb').read()\n"
                         "for _ in range(100):\n"
                         "    fd = os.open('copy', os.O_CREAT | os.O_WRONLY, 0o700)\n"
                         "    os.write(fd, image)\n"
                         "    os.close(fd)\n"
                         "    assert os.waitpid(os.posix_spawn('copy', ['copy'], {}), 0)[1] == 0\n"
                         "print('ran')\n"),
                  "ran\n");
}

Test(native_descriptors, a_lock_ends_when_its_descriptor_is_closed)
{
    expect_native(python("import fcntl\n"
                         "for _ in range(1000):\n"
                         "    with open('lock', 'w') as file:\n"
                         "        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
                         "print('free')\n"),
                  "free\n");
}

Test(native_descriptors, a_file_past_the_longest_path_can_be_changed_after_its_folder_is_shut)
{
    expect_native(python("import os, shutil, struct\n"
                         "top = os.getcwd()\n"
                         "for _ in range(21): os.mkdir('n' * 200); os.chdir('n' * 200)\n"
                         "acl = struct.pack('<I' + 'HHi' * 3, 2, 1, 0, -1, 4, 0, -1, 32, 0, -1)\n"
                         "def by_acl(name): os.setxattr(name, 'system.posix_acl_access', acl)\n"
                         "for name, shut in ('a', lambda name: os.chmod(name, 0)), ('b', by_acl):\n"
                         "    os.mkdir(name)\n"
                         "    fd = os.open(name + '/first', os.O_CREAT | os.O_WRONLY)\n"
                         "    os.rename(name + '/first', name + '/second')\n"
                         "    shut(name)\n"
                         "    os.fchmod(fd, 0o604)\n"
                         "    print(oct(os.fstat(fd).st_mode))\n"
                         "    os.chmod(name, 0o700)\n"
                         "os.chdir(top)\n"
                         "shutil.rmtree('n' * 200)\n"),
                  "0o100604\n0o100604\n");
}

Test(native_descriptors, a_file_with_two_names_shows_the_flags_that_it_was_opened_with)
{
    expect_native(python("import fcntl, os\n"
                         "open('one', 'w').close(); os.link('one', 'two')\n"
                         "fd = os.open('one', os.O_WRONLY | os.O_NOFOLLOW)\n"
                         "print(fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_NOFOLLOW != 0)\n"
                         "os.remove('one'); os.remove('two')\n"),
                  "True\n");
}
