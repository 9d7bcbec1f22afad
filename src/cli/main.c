#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI lives in a program of its own, so that this one neither needs it nor waits for it. */
static int hand_over_to_mpi(char **argv) {
    static const char suffix[] = "-mpi";
    char path[PATH_MAX] = "";
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - sizeof suffix);
    memcpy(path + (length > 0 ? length : 0), suffix, sizeof suffix);
    execv(path, argv);
    fprintf(stderr, "tilewright: %s: %s; it is built when Open MPI (libopenmpi-dev) is installed\n",
            path, strerror(errno));
    return CLI_REFUSAL;
}

/* Arenas come and go by the thousand. If their pages went back to the system each time, faulting
 * them in again would cost more than the work done in them. */
static void keep_freed_pages(void) {
    enum { KEPT_BYTES = 32 << 20 };
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 8);
}

int main(int argc, char **argv) {
    keep_freed_pages();
    if (argc > 1 && strcmp(argv[1], "sweep") == 0 && getenv("OMPI_COMM_WORLD_SIZE"))
        return hand_over_to_mpi(argv);
    cli_invocation invocation = {0};
    int status = cli_parse(argc, argv, &invocation);
    if (invocation.job)
        status = cli_perform(&invocation);
    tw_job_destroy(invocation.job);
    return cli_finish(status);
}
