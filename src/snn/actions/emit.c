/* Compiling a network, and the files of `--emit n1`. */
#include "base/csv_cell.h"
#include "base/integer.h"
#include "snn/actions/chunked.h"
#include "snn/actions/steps.h"
#include "snn/n1/listing.h"

tw_status tw_compile_network(const tw_env *env, const tw_snn_settings *settings,
                             const tw_network *network, tw_n1_program *program, tw_error *err) {
    TW_TRY(tw_expect_n1(settings->chip, err));
    return tw_n1_compile(env->arena, network, settings->chip, settings->placement, program, err);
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
    for (int i = 0; i < program->site_count; i++) {
        const tw_n1_site *site = &program->sites[i];
        const tw_population *population =
            &network->populations.items[tw_population_of(network, site->origin)];
        tw_csv_put_text(&file.text, population->name);
        tw_append(&file.text, ",", 1);
        const int64_t row[] = {site->origin - population->first, site->core, site->index,
                               site->origin != i};
        tw_put_numbers(&file, row, TW_LENGTH(row));
        TW_TRY(tw_flush_if_full(&file, err));
    }
    return tw_flush_chunk(&file, err);
}

static int64_t size_of_steps(const tw_network *network) {
    int64_t others = network->probed.count * (tw_n1_commands[TW_N1_PROBE].size + 1);
    int64_t size = (others + tw_n1_commands[TW_N1_RUN].size + 1) * network->steps;
    for (int i = 0; i < network->drives.count; i++) {
        const tw_drive *drive = &network->drives.items[i];
        int64_t times = tw_ceil_div(tw_max(tw_min(drive->until, network->steps) - drive->step, 0),
                                    drive->every);
        size = tw_add_sat(
            size, tw_mul_sat(times * drive->neuron_count, tw_n1_commands[TW_N1_STIMULUS].size + 1));
    }
    return size;
}

tw_status tw_emit_network(const tw_env *env, const tw_snn_settings *settings,
                          const tw_network *network, tw_report *report, tw_error *err) {

    int64_t size = size_of_steps(network);
    if (size > TW_N1_LARGEST_STREAM)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s: its steps take %s of commands, past the limit of %s for a file; `run` "
                       "has no limit",
                       network->name, tw_bytes_text(env->arena, size),
                       tw_bytes_text(env->arena, TW_N1_LARGEST_STREAM));
    double start = tw_seconds_now();
    tw_n1_program program;
    TW_TRY(tw_compile_network(env, settings, network, &program, err));
    tw_text steps = {.arena = env->arena};
    tw_agenda agenda = tw_start_agenda(env->arena, network);
    for (int step = 0; step < network->steps; step++)
        tw_n1_put_step(&steps, &program, &agenda, step);
    double seconds = tw_seconds_now() - start;

    tw_bytes parts[TW_N1_SETUP_PARTS + 1] = {[TW_N1_SETUP_PARTS] = tw_n1_bytes(&steps)};
    size = (int64_t)steps.length;
    for (int i = 0; i < TW_N1_SETUP_PARTS; i++) {
        parts[i] = tw_n1_bytes(&program.setup[i]);
        size += (int64_t)parts[i].size;
    }
    TW_TRY(tw_emit_stream(env, settings->model, parts, TW_LENGTH(parts), err));
    tw_report_cores(&program, NULL, report);
    tw_report_placement(&program, report);
    tw_report_add(report, tw_figure_integer("stream_bytes", "commands", "B", size));
    tw_report_add(report, tw_figure_real("compile_seconds", "compiled in", "s", seconds));
    return write_placement(env, &program, err);
}
