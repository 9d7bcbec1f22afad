/* Compiles a model once, then times that one schedule as the DRAM slows down, and names the layer
 * that takes longest. Usage: retime MODEL CHIP */
#include <inttypes.h>
#include <stdio.h>
#include <tilewright/executable.h>
#include <tilewright/report.h>

static tw_status print_slowest_layer(const tw_report *report, tw_error *err) {
    tw_datum cycles, most = {0}, name = {.text = "none"};
    int rows = 0;
    tw_status status = tw_report_rows(report, "layers", &rows, err);
    for (int row = 0; status == TW_OK && row < rows; row++) {
        status = tw_report_cell(report, "layers", row, "cycles", &cycles, err);
        if (status == TW_OK && cycles.integer > most.integer) {
            most = cycles;
            status = tw_report_cell(report, "layers", row, "name", &name, err);
        }
    }
    if (status == TW_OK)
        printf("%s takes %" PRId64 " cycles\n", name.text, most.integer);
    return status;
}

static tw_status time_at_half_bandwidth(const tw_executable *executable, tw_chip *chip,
                                        tw_error *err) {
    tw_datum bandwidth;
    if (tw_chip_get(chip, "dram.bandwidth", &bandwidth, err) != TW_OK)
        return err->status;
    char half[64];
    snprintf(half, sizeof half, "%.0f GB/s", bandwidth.number / 2e9);
    tw_report *report;
    if (tw_chip_set(chip, "dram.bandwidth", half, err) != TW_OK ||
        tw_executable_time(executable, chip, 0, &report, err) != TW_OK)
        return err->status;
    printf("at %s, ", half);
    tw_status status = print_slowest_layer(report, err);
    tw_report_destroy(report);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL CHIP\n", argv[0]);
        return 2;
    }
    tw_error err;
    tw_chip *chip = NULL;
    tw_job *job = NULL;
    tw_executable *executable = NULL;
    int failed = tw_chip_load(argv[2], &chip, &err) || tw_job_create(argv[1], &job, &err) ||
                 tw_job_set_chip(job, chip, &err) || tw_executable_create(job, &executable, &err);
    for (int i = 0; !failed && i < 3; i++)
        failed = time_at_half_bandwidth(executable, chip, &err) != TW_OK;
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    tw_executable_destroy(executable);
    tw_job_destroy(job);
    tw_chip_destroy(chip);
    return failed;
}
