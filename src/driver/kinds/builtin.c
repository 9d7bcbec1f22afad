#include "models/builtin.h"
#include "driver/steps.h"

#include <string.h>

static tw_claim claims(const tw_request *request) {
    return tw_is_builtin(request->model) ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_status read_options(const tw_request *request, tw_builtin_options *options,
                              tw_error *err) {
    tw_bound_dims dims = request->common.dims;
    for (int i = 0; i < dims.count; i++) {
        const tw_bound_dim *dim = &dims.items[i];
        int64_t *size = strcmp(dim->name, "batch") == 0      ? &options->batch
                        : strcmp(dim->name, "sequence") == 0 ? &options->sequence
                                                             : NULL;
        if (!size)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: no dimension '%s': built-in models have batch and sequence",
                           request->model, dim->name);
        if (dim->size == 0)
            return tw_fail(err, TW_BAD_INPUT, "%s: %s cannot be 0", request->model, dim->name);
        *size = dim->size;
    }
    return TW_OK;
}

static tw_status build(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                       tw_error *err) {
    (void)inputs;
    tw_builtin_options options = {.chips = request->common.chips};
    TW_TRY(read_options(request, &options, err));
    return tw_builtin_model(request->env.arena, request->model, &options, graph, err);
}

static const tw_option_row options[] = {{TW_COMMON("dim")}, {0}};

const tw_kind tw_kind_builtin = {.name = "a built-in model",
                                 .spelling = "resnet50, bert-base, gemm:MxKxN, ...",
                                 .options.rows = options,
                                 .claims = claims,
                                 .graph = build};
