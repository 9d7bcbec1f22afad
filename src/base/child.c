#include "base/child.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

/* Above the standard streams, which the caller may have closed. Gives -1 and errno on failure. */
static int create_memory_file(tw_arena *arena, const char *name) {
    int *descriptor = TW_NEW(arena, int, 1), first = memfd_create(name, MFD_CLOEXEC);
    if (first < 0)
        return -1;
    *descriptor = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    if (*descriptor >= 0)
        tw_arena_defer(arena, close_descriptor, descriptor);
    return *descriptor;
}

static bool write_all(int descriptor, tw_bytes bytes) {
    for (ssize_t written; bytes.size > 0; bytes.data += written, bytes.size -= (size_t)written)
        if ((written = write(descriptor, bytes.data, bytes.size)) < 0)
            return false;
    return true;
}

/* Returns 0, or the number of an error. */
static int spawn(const char *path, const char *const *arguments, int output, pid_t *process) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&files);
    int fault = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!fault)
        fault = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!fault)
        fault = posix_spawn(process, path, &files, &attributes, (char *const *)arguments,
                            (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

/* If the caller ignores SIGCHLD or reaps the child itself, waitpid fails once it has ended. */
static int await_signal(pid_t process) {
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void unmap(void *resource) {
    const tw_bytes *mapping = resource;
    munmap((void *)mapping->data, mapping->size);
}

static tw_status refuse(tw_error *err, int number) {
    char reason[128];
    return tw_fail(err, TW_SYSTEM, "cannot run it from memory: %s",
                   strerror_r(number, reason, sizeof reason));
}

/* The output is a file and not a pipe, whose end a fork on another thread could hold open. */
tw_status tw_run_child(tw_arena *arena, tw_bytes program, const char *const *arguments,
                       tw_child *child, tw_error *err) {
    *child = (tw_child){0};
    int image = create_memory_file(arena, arguments[0]);
    int output = image < 0 ? -1 : create_memory_file(arena, "output");
    if (output < 0 || !write_all(image, program))
        return refuse(err, errno);
    pid_t process = 0;
    int fault = spawn(tw_format(arena, "/proc/self/fd/%d", image), arguments, output, &process);
    if (fault)
        return refuse(err, fault);
    child->signal = await_signal(process);

    struct stat facts;
    if (fstat(output, &facts) != 0)
        return refuse(err, errno);
    if (facts.st_size == 0)
        return TW_OK;
    tw_bytes *mapping = TW_NEW(arena, tw_bytes, 1);
    mapping->size = (size_t)facts.st_size;
    mapping->data = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE, output, 0);
    if (mapping->data == MAP_FAILED)
        return tw_fail(err, TW_SYSTEM, "out of memory");
    tw_arena_defer(arena, unmap, mapping);
    child->output = *mapping;
    return TW_OK;
}
