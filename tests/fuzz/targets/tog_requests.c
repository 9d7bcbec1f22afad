/* TOGSim's request file or a tenants file, whichever the table is, with its simulation. */
#include "fuzz/tog_bench.h"
#include "serve/tenants/tenancy.h"

enum { MOST_REQUESTS = 300 };

/* Every tenant runs the same kernel twice. */
static tw_status program_of(void *context, const tw_tenant_task *task, tw_tenant_program *program,
                            tw_error *err) {
    (void)task, (void)err;
    *program = (tw_tenant_program){.steps = {context, 2, 2}};
    return TW_OK;
}

static tw_status serve(tw_arena *arena, const tw_fuzz_input *input, const char *graph,
                       const tw_tog_config *config, tw_error *err) {
    tw_tenancy tenancy;
    TW_TRY(tw_read_tenancy(arena, input->path, config, 0, &tenancy, err));
    if (tenancy.requests.count > MOST_REQUESTS)
        return TW_OK;
    tw_tog_step steps[2] = {{.after_sync = true}};
    tw_strings warnings = {0};
    TW_TRY(tw_tog_load_kernel(arena, graph, NULL, config, &(tw_tog_options){0},
                              &steps[0].launch.kernel, &warnings, err));
    steps[1] = steps[0];
    tw_result result;
    tw_tog_machine *machine = tw_tog_machine_create(arena, config, false, &result);
    size_t size = input->bytes.size;
    tw_tenant_policy policy = {size % 2, 1 + (int)(size / 2 % 4), program_of, steps};
    TW_TRY(tw_serve_tenants(arena, machine, config->partitions, &policy, &tenancy, err));
    for (int i = 0; i < tenancy.requests.count; i++) {
        const tw_tenant_request *request = &tenancy.requests.items[i];
        if (request->start < request->arrival || request->finish <= request->start)
            return tw_fail(err, TW_INTERNAL, "request %d was not served in order", i);
    }
    return TW_OK;
}

static tw_status read_requests(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    if (bench_may_leave_folder(input->bytes))
        return tw_fail(err, TW_BAD_INPUT, "it may name a file outside its folder");
    tw_tog_config config = bench_config(arena, input);
    const char *graph = bench_kernel(arena, input, false);
    if (!tw_tog_is_request_file(arena, input->path))
        return serve(arena, input, graph, &config, err);
    bench_text(arena, input, "attributes", BENCH_ATTRIBUTES);
    tw_tog_steps steps;
    tw_strings warnings = {0};
    TW_TRY(tw_tog_read_requests(arena, input->path, &config, &(tw_tog_options){0}, &steps,
                                &warnings, err));
    return bench_simulate(arena, &steps, &config, &(tw_tally){0}, err);
}

const tw_fuzz_target tw_fuzz_tog_requests = {"requests.csv", read_requests};
