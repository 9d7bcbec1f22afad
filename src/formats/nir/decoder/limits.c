#include "formats/nir/decoder/limits.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* docs/nir.md states these. Time is the processor's, so a busy machine refuses no sound file. */
static const double FIRST_SECONDS = 2, SECONDS_PER_ITEM = 1e-3;
static const double FILE_BYTES_PER_SECOND = 0x1p22, VALUE_BYTES_PER_SECOND = 0x1p24;
static const double FIRST_BYTES = 0x1p28, BYTES_PER_FILE_BYTE = 4, BYTES_PER_VALUE_BYTE = 4;
/* On the clock, for a decoder that sleeps for ever on a lock that it has overwritten. */
static const double CLOCK_SECONDS_PER_SECOND = 60;

static double seconds, steady_bytes;

static void set_soft_limit(int resource, double value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        _exit(1);
    limit.rlim_cur = value < (double)limit.rlim_max ? (rlim_t)value : limit.rlim_max;
    if (setrlimit(resource, &limit) != 0)
        _exit(1);
}

/* A sanitizer has mapped terabytes by now. */
static double mapped_bytes(void) {
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof pages, file))
        _exit(1);
    fclose(file);
    return strtod(pages, NULL) * (double)sysconf(_SC_PAGESIZE);
}

void tw_limit_decoder(int64_t file_bytes) {
    steady_bytes = mapped_bytes() + FIRST_BYTES + BYTES_PER_FILE_BYTE * (double)file_bytes;
    seconds = FIRST_SECONDS + (double)file_bytes / FILE_BYTES_PER_SECOND;
    prctl(PR_SET_DUMPABLE, 0); /* a crash leaves no core file, and no report */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    tw_allow_for_item(0);
}

void tw_allow_for_item(int64_t bytes) {
    seconds += SECONDS_PER_ITEM + (double)bytes / VALUE_BYTES_PER_SECOND;
    set_soft_limit(RLIMIT_CPU, round(seconds));
    set_soft_limit(RLIMIT_AS, steady_bytes + BYTES_PER_VALUE_BYTE * (double)bytes);
    alarm((unsigned)(CLOCK_SECONDS_PER_SECOND * seconds));
}
