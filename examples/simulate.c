/* How much would more DRAM bandwidth help a model? Usage: simulate MODEL CHIP */
#include <stdio.h>
#include <tilewright/report.h>

static tw_status time_with(tw_job *job, const char *setting, tw_error *err) {
    tw_report *report = NULL;
    double seconds = 0;
    tw_job_unset(job, "set");
    tw_status status = tw_job_set(job, "set", setting, err);
    if (status == TW_OK)
        status = tw_perform(job, "sim", &report, err);
    if (status == TW_OK)
        status = tw_report_number(report, "seconds", &seconds, err);
    if (status == TW_OK)
        printf("%s: %.1f us\n", setting, seconds * 1e6);
    tw_report_destroy(report);
    return status;
}

int main(int argc, char **argv) {
    static const char *const settings[] = {"dram.bandwidth=100 GB/s", "dram.bandwidth=400 GB/s",
                                           "dram.bandwidth=1600 GB/s", NULL};
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL CHIP\n", argv[0]);
        return 2;
    }
    tw_error err;
    tw_job *job = NULL;
    tw_status status = tw_job_create(argv[1], &job, &err);
    if (status == TW_OK)
        status = tw_job_set(job, "chip", argv[2], &err);
    for (int i = 0; status == TW_OK && settings[i]; i++)
        status = time_with(job, settings[i], &err);
    if (status != TW_OK)
        fprintf(stderr, "%s\n", err.message);
    tw_job_destroy(job);
    return status != TW_OK;
}
