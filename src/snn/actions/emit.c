/* Compiling a network, and the files of `--emit n1`. */
#include "base/csv_cell.h"
#include "snn/actions/chunked.h"
#include "snn/actions/steps.h"
#include "snn/n1/listing.h"

tw_status tw_compile_network(const tw_env *env, const tw_snn_settings *settings,
                             const tw_network *network, const tw_n1_samples *samples,
                             tw_n1_program *program, tw_error *err) {
    tw_n1_options options = {settings->placement, settings->is_inexact,
                             samples ? *samples : (tw_n1_samples){0}};
    return tw_n1_compile(env, network, settings->chip, &options, program, err);
}

tw_status tw_emit_stream(const tw_env *env, const char *model, const tw_bytes *parts, int count,
                         tw_error *err) {
    TW_TRY(tw_write_out(env, "commands.bin", "", 0, err));
    for (int i = 0; i < count; i++)
        TW_TRY(tw_outputs_append(env->files, parts[i].data, parts[i].size, err));
    tw_chunked_file listing;
    TW_TRY(tw_open_chunked(env, "commands.n1", "", &listing, err));
    for (int i = 0; i < count; i++)
        for (size_t offset = 0; offset < parts[i].size;) {
            if (tw_n1_list(&listing.text, parts[i], &offset, TW_CHUNK_BYTES, err) != TW_OK)
                return tw_context(err, "%s", model);
            TW_TRY(tw_flush_if_full(&listing, err));
        }
    return tw_flush_chunk(&listing, err);
}

static tw_status write_placement(const tw_env *env, const tw_n1_program *program, tw_error *err) {
    const tw_network *network = program->network;
    tw_chunked_file file;
    TW_TRY(
        tw_open_chunked(env, "placement.csv", "population,neuron,core,index,relay\n", &file, err));
    for (int i = 0; i < program->cell_count; i++) {
        const tw_n1_cell *cell = &program->cells[i];
        const tw_population *population =
            &network->populations.items[tw_population_of(network, cell->origin)];
        tw_csv_put_text(&file.text, population->name);
        tw_append(&file.text, ",", 1);
        const int64_t row[] = {cell->origin - population->first, cell->core, program->index[i],
                               cell->role != TW_N1_OWN};
        tw_put_numbers(&file, row, TW_LENGTH(row));
        TW_TRY(tw_flush_if_full(&file, err));
    }
    return tw_flush_chunk(&file, err);
}

/* Without a program, it counts no twins. */
static tw_status check_size(const tw_env *env, const tw_n1_program *program,
                            const tw_network *network, tw_error *err) {
    int64_t size = tw_n1_size_of_steps(program, network);
    if (size <= TW_N1_LARGEST_STREAM)
        return TW_OK;
    return tw_fail(
        err, TW_UNSUPPORTED,
        "%s: its steps take %s of commands, past the limit of %s for a file; `run` has no "
        "limit",
        network->name, tw_bytes_text(env->arena, size),
        tw_bytes_text(env->arena, TW_N1_LARGEST_STREAM));
}

tw_status tw_emit_network(const tw_env *env, const tw_snn_settings *settings,
                          const tw_network *network, tw_report *report, tw_error *err) {
    TW_TRY(check_size(env, NULL, network, err));
    double start = tw_seconds_now();
    tw_n1_program program;
    TW_TRY(tw_compile_network(env, settings, network, NULL, &program, err));
    TW_TRY(check_size(env, &program, network, err));
    tw_text steps = {.arena = env->arena};
    for (tw_n1_feeder feeder = tw_n1_start_feeder(env->arena, &program, network);
         feeder.step < network->steps;)
        tw_n1_feed(&feeder, &steps);
    double seconds = tw_seconds_now() - start;

    const tw_bytes parts[] = {tw_n1_bytes(&program.setup), tw_n1_bytes(&steps)};
    int64_t size = (int64_t)(parts[0].size + parts[1].size);
    TW_TRY(tw_emit_stream(env, settings->model, parts, TW_LENGTH(parts), err));
    tw_report_cores(&program, NULL, report);
    tw_report_placement(&program, report);
    tw_report_add(report, tw_figure_integer("stream_bytes", "commands", "B", size));
    tw_report_compile_time(&program, seconds, report);
    tw_report_first_loss(&program, report);
    return write_placement(env, &program, err);
}
