/* tilewright-mpi: `sweep` on the ranks of an MPI job. MPI ends the job if one of its calls fails.
 */
#include "cli/cli.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <tilewright/cluster.h>

static void broadcast(void *context, void *bytes, size_t size) {
    (void)context;
    MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

enum { IN_FLIGHT = 64, USUAL_MESSAGE = 4096 };

/* Rank 0 receives only between its own points, so a blocking send would keep the ranks in step. */
typedef struct {
    MPI_Request requests[IN_FLIGHT];
    char messages[IN_FLIGHT][USUAL_MESSAGE];
    int next;
} outbox;

static void send(void *context, const void *bytes, size_t size) {
    outbox *box = context;
    if (size > USUAL_MESSAGE) {
        MPI_Send(bytes, (int)size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    int slot = box->next = (box->next + 1) % IN_FLIGHT, is_done;
    MPI_Wait(&box->requests[slot], MPI_STATUS_IGNORE);
    memcpy(box->messages[slot], bytes, size);
    MPI_Isend(box->messages[slot], (int)size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &box->requests[slot]);
    MPI_Test(&box->requests[slot], &is_done, MPI_STATUS_IGNORE); /* lets MPI move what is queued */
}

static size_t receive(void *context, void *bytes, size_t capacity) {
    (void)context;
    int has_come, size;
    MPI_Status facts;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_come, &facts);
    if (!has_come)
        return 0;
    MPI_Recv(bytes, (int)capacity, MPI_BYTE, facts.MPI_SOURCE, 0, MPI_COMM_WORLD, &facts);
    MPI_Get_count(&facts, MPI_BYTE, &size);
    return (size_t)size;
}

static int help_rank_zero(const tw_job *job) {
    tw_error err;
    tw_report *report;
    if (tw_perform(job, "sweep", &report, &err) != TW_OK)
        return cli_refuse(&err);
    tw_report_destroy(report);
    return CLI_SUCCESS;
}

static int sweep(const cli_invocation *invocation) {
    int support;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &support);
    outbox box = {0};
    for (int i = 0; i < IN_FLIGHT; i++)
        box.requests[i] = MPI_REQUEST_NULL;
    tw_cluster cluster = {
        .context = &box, .broadcast = broadcast, .send = send, .receive = receive};
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster.size);
    tw_job_set_cluster(invocation->job, &cluster);
    int status = cluster.rank == 0 ? cli_perform(invocation) : help_rank_zero(invocation->job);
    if (cli_finish(status) != CLI_SUCCESS)
        MPI_Abort(MPI_COMM_WORLD, status == CLI_SUCCESS ? CLI_REFUSAL : status);
    MPI_Waitall(IN_FLIGHT, box.requests, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return status;
}

int main(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "sweep") != 0) {
        fputs("Usage: mpirun tilewright-mpi sweep ...\n", stderr);
        return CLI_WRONG_USAGE;
    }
    cli_invocation invocation = {0};
    int status = cli_parse(argc, argv, &invocation);
    if (invocation.job)
        status = sweep(&invocation);
    tw_job_destroy(invocation.job);
    return status;
}
