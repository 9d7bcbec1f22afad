#include "snn/topology.h"

#include "base/integer.h"
#include "base/random.h"

static tw_status reserve(tw_expansion *out, int64_t count, tw_error *err) {
    if (count > out->room)
        return tw_fail(err, TW_UNSUPPORTED,
                       "its %" PRId64 " synapses take the network past the limit of %d", count,
                       TW_MOST_SYNAPSES);
    out->synapses = (tw_synapses){TW_NEW(out->arena, tw_synapse, count), 0, (int)count};
    return TW_OK;
}

static void add(tw_expansion *out, int source, int target, int weight) {
    out->synapses.items[out->synapses.count++] = (tw_synapse){source, target, weight};
}

static tw_status check_weight(int weight, tw_error *err) {
    return tw_check_within("weight", weight, INT16_MIN, INT16_MAX, err);
}

static tw_status from_list(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    if (connection->synapse_count < 0 || (connection->synapse_count && !connection->synapses))
        return tw_fail(err, TW_BAD_INPUT, "the list of synapses is missing");
    TW_TRY(reserve(out, connection->synapse_count, err));
    for (int i = 0; i < connection->synapse_count; i++) {
        tw_synapse synapse = connection->synapses[i];
        if (tw_check_within("source", synapse.source, 0, out->sources - 1, err) ||
            tw_check_within("target", synapse.target, 0, out->targets - 1, err) ||
            check_weight(synapse.weight, err))
            return tw_context(err, "synapses[%d]", i);
        add(out, synapse.source, synapse.target, synapse.weight);
    }
    return TW_OK;
}

static tw_status from_matrix(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    const int32_t *cell = connection->matrix;
    if (!cell)
        return tw_fail(err, TW_BAD_INPUT, "the matrix is missing");
    int64_t count = 0;
    for (int64_t i = 0; i < (int64_t)out->sources * out->targets; i++)
        count += cell[i] != 0;
    TW_TRY(reserve(out, count, err));
    for (int source = 0; source < out->sources; source++)
        for (int target = 0; target < out->targets; target++, cell++) {
            if (*cell && check_weight(*cell, err))
                return tw_context(err, "matrix[%d][%d]", source, target);
            if (*cell)
                add(out, source, target, *cell);
        }
    return TW_OK;
}

static tw_status all_to_all(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    TW_TRY(reserve(out, (int64_t)out->sources * out->targets, err));
    for (int source = 0; source < out->sources; source++)
        for (int target = 0; target < out->targets; target++)
            add(out, source, target, connection->weight);
    return TW_OK;
}

static tw_status one_to_one(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    if (out->sources != out->targets)
        return tw_fail(err, TW_BAD_INPUT,
                       "one_to_one needs equal sizes, but '%s' has %d neurons and '%s' has %d",
                       connection->source, out->sources, connection->target, out->targets);
    TW_TRY(reserve(out, out->sources, err));
    for (int i = 0; i < out->sources; i++)
        add(out, i, i, connection->weight);
    return TW_OK;
}

/* The chance that 2^k pairs in a row have no synapse, while it is large enough to be drawn. */
typedef struct {
    double of_run[42];
    int count;
} gap_chances;

/* The pairs to skip before the next synapse. It only multiplies, because a logarithm may round
 * differently from one library to the next. */
static int64_t draw_gap(const gap_chances *chances, tw_random *random) {
    double drawn = tw_random_unit(random), chance = 1;
    int64_t gap = 0;
    for (int k = chances->count - 1; k >= 0; k--) {
        double either[] = {chance, chance * chances->of_run[k]};
        bool is_longer = either[1] > drawn;
        chance = either[is_longer];
        gap = 2 * gap + is_longer;
    }
    return gap;
}

static tw_status random_sparse(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    if (!(connection->p >= 0 && connection->p <= 1))
        return tw_fail(err, TW_BAD_INPUT, "p is %g, but must be from 0 to 1", connection->p);
    gap_chances chances = {0};
    double chance = 1 - connection->p;
    while (chance > 0x1p-53 && chances.count < TW_LENGTH(chances.of_run)) {
        chances.of_run[chances.count++] = chance;
        chance *= chance;
    }
    int64_t pairs = (int64_t)out->sources * out->targets;
    double mean = connection->p * (double)pairs;
    TW_TRY(reserve(out, tw_min((int64_t)(mean + 6 * sqrt(mean)), pairs), err));
    tw_random random = {connection->seed};
    for (int64_t at = draw_gap(&chances, &random); at < pairs;
         at += 1 + draw_gap(&chances, &random))
        TW_PUSH(
            out->arena, out->synapses,
            (tw_synapse){(int)(at / out->targets), (int)(at % out->targets), connection->weight});
    return TW_OK;
}

/* Each neuron of one side draws distinct partners, by shuffling the front of a list of them all. */
static tw_status fixed_fan(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    bool is_in = connection->topology == TW_TOPOLOGY_FIXED_FAN_IN;
    TW_TRY(tw_check_within(is_in ? "fan_in" : "fan_out", connection->fan, 0, INT32_MAX, err));
    int drawing = is_in ? out->targets : out->sources,
        choices = is_in ? out->sources : out->targets;
    int fan = (int)tw_min(connection->fan, choices);
    TW_TRY(reserve(out, (int64_t)drawing * fan, err));
    tw_arena *scratch = tw_arena_create(out->arena);
    int *partners = TW_NEW(scratch, int, choices);
    for (int i = 0; i < choices; i++)
        partners[i] = i;
    tw_random random = {connection->seed};
    for (int neuron = 0; neuron < drawing; neuron++)
        for (int i = 0; i < fan; i++) {
            int64_t drawn = tw_random_between(&random, i, choices - 1);
            int partner = partners[drawn];
            partners[drawn] = partners[i];
            partners[i] = partner;
            add(out, is_in ? partner : neuron, is_in ? neuron : partner, connection->weight);
        }
    tw_arena_destroy(scratch);
    return TW_OK;
}

tw_status tw_expand_connection(const tw_connection *connection, tw_expansion *out, tw_error *err) {
    static tw_status (*const expanders[])(const tw_connection *, tw_expansion *, tw_error *) = {
        [TW_TOPOLOGY_LIST] = from_list,
        [TW_TOPOLOGY_MATRIX] = from_matrix,
        [TW_TOPOLOGY_ALL_TO_ALL] = all_to_all,
        [TW_TOPOLOGY_ONE_TO_ONE] = one_to_one,
        [TW_TOPOLOGY_RANDOM_SPARSE] = random_sparse,
        [TW_TOPOLOGY_FIXED_FAN_IN] = fixed_fan,
        [TW_TOPOLOGY_FIXED_FAN_OUT] = fixed_fan};
    TW_TRY(tw_check_within("topology", connection->topology, 0, TW_LENGTH(expanders) - 1, err));
    TW_TRY(check_weight(connection->weight, err));
    return expanders[connection->topology](connection, out, err);
}
