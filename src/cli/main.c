#include "cli/cli.h"

int main(int argc, char **argv) {
    cli_invocation invocation = {0};
    int status = cli_parse(argc, argv, &invocation);
    if (invocation.job)
        status = cli_perform(&invocation);
    tw_job_destroy(invocation.job);
    return cli_finish(status);
}
