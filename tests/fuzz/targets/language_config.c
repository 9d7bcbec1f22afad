/* Reads a Hugging Face config.json, and builds the graphs that time it and that run it. */
#include "fuzz/fuzz.h"
#include "models/language/network.h"

enum { LARGEST_FILE = 1 << 20, MOST_BUILT = 64 };

static tw_status read_config(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_json root;
    tw_lm_config config;
    TW_TRY(tw_json_read(arena, input->path, LARGEST_FILE, &root, err));
    TW_TRY(tw_lm_read_config(arena, &root, &config, err));
    tw_lm_holdings holdings = {.activations = config.dtype};
    TW_TRY(tw_lm_measure(arena, &config, 1, &holdings, &(tw_graph *){0}, err));
    if (tw_lm_whole_holding(&config, &holdings).parameters <= holdings.embedding.parameters)
        return tw_fail(err, TW_INTERNAL, "a size is not positive");
    tw_lm_pass pass = {.batch = 2, .tokens = 3, .context = 5, .dtype = config.dtype};
    pass.for_timing = pass.each_kind_once = true;
    tw_graph *graph;
    TW_TRY(tw_lm_graph(arena, &config, &pass, &graph, err));
    if (config.blocks * (1 + config.mixture.experts) > MOST_BUILT)
        return TW_OK;
    pass.for_timing = pass.each_kind_once = false;
    return tw_lm_graph(arena, &config, &pass, &graph, err);
}

const tw_fuzz_target tw_fuzz_language_config = {"config.json", read_config};
