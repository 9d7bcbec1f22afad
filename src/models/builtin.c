#include "models/builtin.h"

#include "base/text.h"
#include "models/networks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char gemm_prefix[] = "gemm:", all_reduce_prefix[] = "all-reduce:";

static const struct {
    const char *name;
    void (*build)(tw_net_builder *net);
    bool has_sequence;
} networks[] = {
    {"resnet18", tw_net_resnet18, false},
    {"resnet50", tw_net_resnet50, false},
    {"mobilenet-v2", tw_net_mobilenet, false},
    {"bert-base", tw_net_bert_base, true},
};

const char *tw_builtin_names(tw_arena *arena) {
    tw_text names = {.arena = arena};
    for (int i = 0; i < TW_LENGTH(networks); i++)
        tw_print(&names, "%s, ", networks[i].name);
    tw_print(&names, "%sMxKxN, %sN", gemm_prefix, all_reduce_prefix);
    return tw_text_string(&names);
}

static int find_network(const char *name) {
    for (int i = 0; i < TW_LENGTH(networks); i++)
        if (strcasecmp(name, networks[i].name) == 0)
            return i;
    return -1;
}

static bool begins(const char *name, const char *prefix) {
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

bool tw_is_builtin(const char *name) {
    return begins(name, gemm_prefix) || begins(name, all_reduce_prefix) || find_network(name) >= 0;
}

/* A row for each chip, which a split by batch gives to it. */
static void build_all_reduce(tw_builder *b, const char *text, int64_t chips) {
    char *end;
    int64_t size = strtoll(text, &end, 10);
    if (size < 1 || *end)
        tw_build_fail(b, TW_BAD_INPUT, "expected a positive size, as in all-reduce:1048576");
    tw_begin_layer(b, "sum", "ReduceSum");
    tw_id rows = tw_input(b, "x", &(tw_type){TW_F32, 2, {tw_max(chips, 1), size}});
    tw_output(b, "y", tw_reduce(b, TW_REDUCE_SUM, rows, 1));
}

static void build_gemm(tw_builder *b, const char *text) {
    int64_t size[3];
    for (int i = 0; i < 3; i++) {
        char *end;
        size[i] = strtoll(text, &end, 10);
        if (size[i] < 1 || tolower((unsigned char)*end) != (i < 2 ? 'x' : '\0')) {
            tw_build_fail(b, TW_BAD_INPUT, "expected three positive sizes, as in gemm:512x256x128");
            return;
        }
        text = end + 1;
    }
    tw_begin_layer(b, "gemm", "MatMul");
    tw_id left = tw_input(b, "a", &(tw_type){TW_F32, 2, {size[0], size[1]}});
    tw_id right = tw_input(b, "b", &(tw_type){TW_F32, 2, {size[1], size[2]}});
    tw_output(b, "c", tw_matmul(b, left, right));
}

tw_status tw_builtin_model(tw_arena *arena, const char *name, const tw_builtin_options *options,
                           tw_graph **graph, tw_error *err) {
    *graph = tw_graph_create(arena, name);
    tw_net_builder net = {tw_builder_create(*graph, err),
                          options ? *options : (tw_builtin_options){0}};
    int network = find_network(name);
    if (net.options.batch && network < 0)
        tw_build_fail(&net.b, TW_BAD_INPUT, "it has no dimension 'batch'");
    if (net.options.sequence && (network < 0 || !networks[network].has_sequence))
        tw_build_fail(&net.b, TW_BAD_INPUT, "it has no dimension 'sequence'");
    net.options.batch = net.options.batch ? net.options.batch : 1;
    net.options.sequence = net.options.sequence ? net.options.sequence : 128;
    if (network >= 0)
        networks[network].build(&net);
    else if (begins(name, all_reduce_prefix))
        build_all_reduce(&net.b, name + strlen(all_reduce_prefix), net.options.chips);
    else if (begins(name, gemm_prefix))
        build_gemm(&net.b, name + strlen(gemm_prefix));
    else
        tw_build_fail(&net.b, TW_BAD_INPUT, "no such built-in model; there are %s",
                      tw_builtin_names(arena));
    return net.b.status == TW_OK ? TW_OK : tw_context(err, "%s", name);
}
