/* Quantised products, which the optimiser makes 8-bit, against the same in f64. */
#include "graph/graphs.h"
#include "graph/optimise.h"

typedef struct {
    tw_builder b;
    tw_random random;
} draft;

static int64_t between(draft *d, int64_t low, int64_t high) {
    return tw_random_between(&d->random, low, high);
}

static tw_id random_bytes(draft *d, const tw_type *type, bool is_input) {
    if (is_input)
        return tw_input(&d->b, "x", type);
    uint8_t *bytes = TW_NEW(test_arena, uint8_t, tw_elements(type));
    for (int64_t i = 0; i < tw_elements(type); i++)
        bytes[i] = (uint8_t)tw_random_bits(&d->random);
    return tw_constant(&d->b, type, &(tw_data){.bytes = bytes});
}

/* With no zero point, a known one or one that is an input, by tensor or along `axis`. */
static tw_id dequantised(draft *d, tw_type type, int axis, bool is_input) {
    type.dtype = between(d, 0, 1) ? TW_I8 : TW_U8;
    tw_type along = type;
    for (int i = 0; i < type.rank; i++)
        along.dims[i] = i == axis && between(d, 0, 1) ? type.dims[i] : 1;
    tw_id x = tw_cast(&d->b, random_bytes(d, &type, is_input), TW_I32);
    if (between(d, 0, 3)) {
        tw_id zero = random_bytes(d, &along, between(d, 0, 2) == 0);
        x = tw_binary(&d->b, TW_FN_SUB, x, tw_cast(&d->b, zero, TW_I32));
    }
    along.dtype = TW_F64;
    tw_id scale = tw_constant(&d->b, &along, &(tw_data){TW_DATA_SEEDED, .mean = 4, .deviation = 1});
    return tw_binary(&d->b, TW_FN_MUL, tw_cast(&d->b, x, TW_F64), scale);
}

static void check(draft *d, tw_id result, tw_dtype sums) {
    tw_graph *graph;
    tw_output(&d->b, "y", result);
    assert_ok(d->b.status);
    assert_ok(tw_optimise(test_arena, d->b.graph, &graph, &test_error));
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        if (tw_node_macs(graph, id) == 0 || node->is_constant)
            continue;
        assert_int_equal(node->type.dtype, sums);
        assert_int_equal(tw_dtypes[tw_node_at(graph, node->args[0])->type.dtype].size == 1 ||
                             tw_node_at(graph, node->args[0])->is_constant,
                         sums == TW_I32);
    }
    tw_tensor *inputs = test_random_inputs(graph, 1);
    assert_true(
        test_is_close(test_evaluate(graph, inputs), test_evaluate(d->b.graph, inputs), 1e-12));
}

TEST(matmuls) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        draft d = {test_builder(), {tw_mix(seed)}};
        tw_id x = dequantised(&d, (tw_type){.rank = 3, .dims = {2, 3, 17}}, -1, true);
        tw_id y = dequantised(&d, (tw_type){.rank = 2, .dims = {5, 17}}, 0, seed % 2);
        check(&d, tw_matmul(&d.b, x, tw_transpose(&d.b, y, (int[]){1, 0})), TW_I32);
    }
}

TEST(convolutions) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        draft d = {test_builder(), {tw_mix(seed)}};
        int64_t groups = between(&d, 1, 3);
        tw_window along[2];
        for (int i = 0; i < 2; i++) {
            along[i] = (tw_window){.stride = between(&d, 1, 2), .dilation = 1};
            along[i].before = between(&d, -1, 2);
            along[i].after = between(&d, 0, 1);
            along[i].spread = 1 + (between(&d, 0, 5) == 0);
        }
        tw_id x = dequantised(&d, (tw_type){.rank = 4, .dims = {2, 5, 6, 4 * groups}}, 0, true);
        tw_id w = dequantised(&d, (tw_type){.rank = 4, .dims = {2 * groups, 4, 3, 3}}, 0, false);
        w = tw_transpose(&d.b, w, (int[]){2, 3, 1, 0});
        check(&d, tw_conv(&d.b, x, w, along, groups), TW_I32);
    }
}

TEST(a_scale_along_the_sum_stays_in_floating_point) {
    draft d = {test_builder(), {1}};
    tw_id x = dequantised(&d, (tw_type){.rank = 2, .dims = {3, 17}}, -1, true);
    x = tw_binary(&d.b, TW_FN_MUL, x, tw_iota(&d.b, &(tw_type){TW_F64, 1, {17}}, 0));
    tw_id y = dequantised(&d, (tw_type){.rank = 2, .dims = {17, 5}}, 1, false);
    check(&d, tw_matmul(&d.b, x, y), TW_F64);
}

TEST(a_sum_that_could_overflow_stays_in_floating_point) {
    draft d = {test_builder(), {1}};
    tw_id x = dequantised(&d, (tw_type){.rank = 2, .dims = {1, 40000}}, -1, true);
    tw_id y = dequantised(&d, (tw_type){.rank = 2, .dims = {40000, 1}}, -1, false);
    check(&d, tw_matmul(&d.b, x, y), TW_F64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(matmuls),
        CASE(convolutions),
        CASE(a_scale_along_the_sum_stays_in_floating_point),
        CASE(a_sum_that_could_overflow_stays_in_floating_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
