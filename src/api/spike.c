/* Networks through the public API: the builder of snn/network.h, under a guard. */
#include "api/job.h"
#include "snn/files/network_file.h"
#include "snn/n1/microcode.h"

/* The arguments of whichever entry is running under a guard. */
typedef struct {
    tw_arena *arena;
    tw_network *network;
    const char *name;
    int32_t number, value;
    const void *item;
} edit;

static tw_status start(tw_status (*work)(void *, tw_error *), edit call, tw_network **network,
                       tw_error *err) {
    tw_status status = tw_start_handle(&call.arena, work, &call, err);
    *network = status == TW_OK ? call.network : NULL;
    return status;
}

static tw_status create(void *context, tw_error *err) {
    edit *call = context;
    return tw_start_network(call->arena, call->name, call->number, &call->network, err);
}

tw_status tw_network_create(const char *name, int32_t steps, tw_network **network, tw_error *err) {
    return start(create, (edit){.name = name ? name : "network", .number = steps}, network, err);
}

static tw_status read_file(void *context, tw_error *err) {
    edit *call = context;
    return tw_read_network_file(call->arena, call->name, &call->network, err);
}

tw_status tw_network_read(const char *path, tw_network **network, tw_error *err) {
    return start(read_file, (edit){.name = path}, network, err);
}

void tw_network_destroy(tw_network *network) {
    if (network)
        tw_arena_destroy(network->arena);
}

bool tw_network_population(const tw_network *network, int index, const char **name, int32_t *size) {
    if (index < 0 || index >= network->populations.count)
        return false;
    *name = network->populations.items[index].name;
    *size = network->populations.items[index].size;
    return true;
}

static tw_status check_reserved(const void *reserved, size_t size, tw_error *err) {
    for (size_t i = 0; i < size; i++)
        if (((const char *)reserved)[i])
            return tw_fail(err, TW_UNSUPPORTED,
                           "the field 'reserved' must be zero in this release");
    return TW_OK;
}

/* `list` and `index` say where the item would have gone. */
static tw_status add(tw_status (*work)(void *, tw_error *), edit call, const char *list, int index,
                     tw_error *err) {
    if (tw_guard(work, &call, err) == TW_OK)
        return TW_OK;
    return tw_context(err, "%s: %s[%d]", call.network->name, list, index);
}

static tw_status add_population(void *context, tw_error *err) {
    const edit *call = context;
    const tw_neuron *neuron = call->item;
    TW_TRY(check_reserved(neuron->reserved, sizeof neuron->reserved, err));
    return tw_add_population(call->network, call->name, call->number, neuron, false, err);
}

tw_status tw_network_add_population(tw_network *network, const char *name, int32_t size,
                                    const tw_neuron *neuron, tw_error *err) {
    tw_neuron defaults = tw_neuron_defaults();
    edit call = {
        .network = network, .name = name, .number = size, .item = neuron ? neuron : &defaults};
    return add(add_population, call, "populations", network->populations.count, err);
}

static tw_status add_connection(void *context, tw_error *err) {
    const edit *call = context;
    const tw_connection *connection = call->item;
    TW_TRY(check_reserved(connection->reserved, sizeof connection->reserved, err));
    return tw_add_connection(call->network, connection, err);
}

tw_status tw_network_add_connection(tw_network *network, const tw_connection *connection,
                                    tw_error *err) {
    return add(add_connection, (edit){.network = network, .item = connection}, "connections",
               network->projections.count, err);
}

static tw_status add_stimulus(void *context, tw_error *err) {
    const edit *call = context;
    const tw_stimulus *stimulus = call->item;
    TW_TRY(check_reserved(stimulus->reserved, sizeof stimulus->reserved, err));
    return tw_add_stimulus(call->network, stimulus, err);
}

tw_status tw_network_add_stimulus(tw_network *network, const tw_stimulus *stimulus, tw_error *err) {
    return add(add_stimulus, (edit){.network = network, .item = stimulus}, "stimulus",
               network->drives.count, err);
}

static tw_status add_reward(void *context, tw_error *err) {
    const edit *call = context;
    return tw_add_reward(call->network, call->number, call->value, err);
}

tw_status tw_network_add_reward(tw_network *network, int32_t step, int32_t value, tw_error *err) {
    return add(add_reward, (edit){.network = network, .number = step, .value = value}, "rewards",
               network->rewards.count, err);
}

void tw_network_set_graded(tw_network *network, bool graded) {
    network->graded = graded;
}

tw_status tw_network_set_learning(tw_network *network, tw_learning_mode mode, const char *ltd,
                                  const char *ltp, tw_error *err) {
    tw_n1_rule depression = {0}, potentiation = {0};
    if (tw_check_within("the learning mode", mode, TW_LEARN_OFF, TW_LEARN_THREE_FACTOR, err) ||
        tw_n1_assemble(&depression, "ltd", ltd ? ltd : "", err) ||
        tw_n1_assemble(&potentiation, "ltp", ltp ? ltp : "", err))
        return tw_context(err, "%s", network->name);
    network->learning = tw_n1_custom_learning(mode, &depression, &potentiation);
    network->learning.has_microcode = mode != TW_LEARN_OFF && (ltd || ltp);
    return TW_OK;
}

tw_status tw_job_create_for_network(const tw_network *network, tw_job **job, tw_error *err) {
    TW_TRY(tw_job_create(NULL, job, err));
    (*job)->request.network = network;
    return TW_OK;
}
