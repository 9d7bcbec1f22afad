#include "snn/files/network_file.h"

#include "base/file.h"
#include "snn/files/tables.h"
#include "snn/n1/microcode.h"

#include <string.h>

#define FORMAT "tilewright-snn-1"
enum { LARGEST_FILE = 1 << 30 };

typedef struct {
    tw_arena *scratch;
    tw_number_tables tables;
    tw_network *network;
} reader;

typedef tw_status item_reader(const reader *r, const tw_json *item, tw_error *err);

/* A missing key leaves the value alone. The network checks the range. */
static tw_status get_integer(const tw_json *object, const char *key, int32_t *value,
                             tw_error *err) {
    tw_json json = tw_json_get(object, key);
    int64_t wide = *value;
    TW_TRY(tw_json_integer(&json, INT32_MIN, INT32_MAX, &wide, err));
    *value = (int32_t)wide;
    return TW_OK;
}

static tw_status get_string(const tw_json *object, const char *key, const char **value,
                            tw_error *err) {
    tw_json json = tw_json_get(object, key);
    return tw_json_string(&json, value, err);
}

static tw_status get_choice(const tw_json *object, const char *key, const char *const *words,
                            int count, int *choice, tw_error *err) {
    tw_json json = tw_json_get(object, key);
    return tw_json_choice(&json, words, count, choice, err);
}

static bool has(const tw_json *object, const char *key) {
    return tw_json_get(object, key).value != NULL;
}

static tw_status placed(tw_status status, const tw_json *json, tw_error *err) {
    return status == TW_OK ? TW_OK : tw_json_context(json, err);
}

static tw_status read_parameters(const tw_json *json, tw_neuron *neuron, tw_error *err) {
    const char *names[TW_NEURON_PARAMETERS];
    for (int p = 0; p < TW_NEURON_PARAMETERS; p++)
        names[p] = tw_neuron_fields[p].name;
    TW_TRY(tw_json_expect_keys(json, names, TW_NEURON_PARAMETERS, 0, err));
    for (int p = 0; p < TW_NEURON_PARAMETERS; p++) {
        int32_t value = tw_neuron_get(neuron, p);
        TW_TRY(get_integer(json, names[p], &value, err));
        tw_neuron_set(neuron, p, value);
    }
    return TW_OK;
}

static tw_status read_population(const reader *r, const tw_json *json, tw_error *err) {
    static const char *const keys[] = {"name", "size", "params"};
    TW_TRY(tw_json_expect_keys(json, keys, TW_LENGTH(keys), 2, err));
    const char *name = NULL;
    int32_t size = 0;
    TW_TRY(get_string(json, "name", &name, err));
    TW_TRY(get_integer(json, "size", &size, err));
    tw_neuron neuron = tw_neuron_defaults();
    tw_json parameters = tw_json_get(json, "params");
    if (parameters.value)
        TW_TRY(read_parameters(&parameters, &neuron, err));
    return placed(tw_add_population(r->network, name, size, &neuron, false, err), json, err);
}

static tw_status read_synapses(const reader *r, const tw_json *json, tw_connection *connection,
                               tw_error *err) {
    _Static_assert(sizeof(tw_synapse) == 3 * sizeof(int32_t), "a synapse is a row of a table");
    tw_json list = tw_json_get(json, "synapses");
    tw_number_table table;
    TW_TRY(tw_json_table(r->scratch, &list, &r->tables, 3, "source, target, weight", &table, err));
    connection->synapses = (const tw_synapse *)table.cells;
    connection->synapse_count = table.rows;
    return TW_OK;
}

static tw_status read_matrix(const reader *r, const tw_json *json, tw_connection *connection,
                             tw_error *err) {
    int source, target;
    TW_TRY(placed(tw_find_population(r->network, connection->source, &source, err), json, err));
    TW_TRY(placed(tw_find_population(r->network, connection->target, &target, err), json, err));
    const tw_population *populations = r->network->populations.items;
    tw_json matrix = tw_json_get(json, "matrix");
    tw_number_table table;
    TW_TRY(tw_json_table(r->scratch, &matrix, &r->tables, populations[target].size,
                         "a weight for each target", &table, err));
    if (table.rows != populations[source].size)
        return tw_json_fail(&matrix, err, "expected %d rows, one for each source, found %d",
                            populations[source].size, table.rows);
    connection->matrix = table.cells;
    return TW_OK;
}

static tw_status choose_topology(const tw_json *json, tw_topology *topology, tw_error *err) {
    static const char *const names[] = {"all_to_all", "one_to_one", "random_sparse", "fixed_fan_in",
                                        "fixed_fan_out"};
    static const struct {
        const char *key, *owners;
        tw_topology first, last;
    } settings[] = {
        {"weight", "a 'topology'", TW_TOPOLOGY_ALL_TO_ALL, TW_TOPOLOGY_FIXED_FAN_OUT},
        {"seed", "a random 'topology'", TW_TOPOLOGY_RANDOM_SPARSE, TW_TOPOLOGY_FIXED_FAN_OUT},
        {"p", "random_sparse", TW_TOPOLOGY_RANDOM_SPARSE, TW_TOPOLOGY_RANDOM_SPARSE},
        {"fan_in", "fixed_fan_in", TW_TOPOLOGY_FIXED_FAN_IN, TW_TOPOLOGY_FIXED_FAN_IN},
        {"fan_out", "fixed_fan_out", TW_TOPOLOGY_FIXED_FAN_OUT, TW_TOPOLOGY_FIXED_FAN_OUT}};
    if (has(json, "synapses") + has(json, "matrix") + has(json, "topology") != 1)
        return tw_json_fail(json, err, "give exactly one of 'synapses', 'matrix' and 'topology'");
    int choice = 0;
    TW_TRY(get_choice(json, "topology", names, TW_LENGTH(names), &choice, err));
    *topology = has(json, "synapses") ? TW_TOPOLOGY_LIST
                : has(json, "matrix") ? TW_TOPOLOGY_MATRIX
                                      : (tw_topology)(TW_TOPOLOGY_ALL_TO_ALL + choice);
    for (int i = 0; i < TW_LENGTH(settings); i++)
        if (has(json, settings[i].key) &&
            (*topology < settings[i].first || *topology > settings[i].last))
            return tw_json_fail(json, err, "'%s' applies only to %s", settings[i].key,
                                settings[i].owners);
    return TW_OK;
}

static tw_status read_topology_settings(const tw_json *json, tw_connection *connection,
                                        tw_error *err) {
    TW_TRY(get_integer(json, "weight", &connection->weight, err));
    TW_TRY(get_integer(json, "fan_in", &connection->fan, err));
    TW_TRY(get_integer(json, "fan_out", &connection->fan, err));
    tw_json p = tw_json_get(json, "p"), seed = tw_json_get(json, "seed");
    int64_t seed_value = 0;
    TW_TRY(tw_json_integer(&seed, 0, INT64_MAX, &seed_value, err));
    connection->seed = (uint64_t)seed_value;
    return tw_json_real(&p, 0, 1, &connection->p, err);
}

static tw_status read_connection(const reader *r, const tw_json *json, tw_error *err) {
    static const char *const keys[] = {"source",   "target",  "delay",    "compartment", "format",
                                       "synapses", "matrix",  "topology", "weight",      "p",
                                       "fan_in",   "fan_out", "seed"};
    static const char *const formats[] = {"sparse", "dense", "pop"};
    TW_TRY(tw_json_expect_keys(json, keys, TW_LENGTH(keys), 2, err));
    tw_connection connection = {.weight = 200, .p = 0.1, .fan = 8};
    int format = TW_ROW_SPARSE;
    TW_TRY(get_string(json, "source", &connection.source, err));
    TW_TRY(get_string(json, "target", &connection.target, err));
    TW_TRY(get_integer(json, "delay", &connection.delay, err));
    TW_TRY(get_integer(json, "compartment", &connection.compartment, err));
    TW_TRY(get_choice(json, "format", formats, TW_LENGTH(formats), &format, err));
    connection.format = (tw_row_format)format;
    TW_TRY(choose_topology(json, &connection.topology, err));
    TW_TRY(connection.topology == TW_TOPOLOGY_LIST ? read_synapses(r, json, &connection, err)
           : connection.topology == TW_TOPOLOGY_MATRIX
               ? read_matrix(r, json, &connection, err)
               : read_topology_settings(json, &connection, err));
    return placed(tw_add_connection(r->network, &connection, err), json, err);
}

static tw_status read_neuron_list(const reader *r, const tw_json *list, tw_stimulus *stimulus,
                                  tw_error *err) {
    TW_TRY(tw_json_expect_list(list, err));
    stimulus->neuron_count = tw_json_count(list);
    int32_t *neurons = TW_NEW(r->scratch, int32_t, stimulus->neuron_count);
    for (int i = 0; i < stimulus->neuron_count; i++) {
        tw_json item = tw_json_at(list, i);
        int64_t neuron = 0;
        TW_TRY(tw_json_integer(&item, INT32_MIN, INT32_MAX, &neuron, err));
        neurons[i] = (int32_t)neuron;
    }
    stimulus->neurons = neurons;
    return TW_OK;
}

static tw_status read_stimulus(const reader *r, const tw_json *json, tw_error *err) {
    static const char *const keys[] = {"step",    "population", "current",
                                       "neurons", "until",      "every"};
    TW_TRY(tw_json_expect_keys(json, keys, TW_LENGTH(keys), 3, err));
    tw_stimulus stimulus = {.every = 1};
    TW_TRY(get_integer(json, "step", &stimulus.step, err));
    stimulus.until = stimulus.step + (stimulus.step < INT32_MAX);
    TW_TRY(get_string(json, "population", &stimulus.population, err));
    TW_TRY(get_integer(json, "current", &stimulus.current, err));
    TW_TRY(get_integer(json, "until", &stimulus.until, err));
    TW_TRY(get_integer(json, "every", &stimulus.every, err));
    tw_json neurons = tw_json_get(json, "neurons");
    if (neurons.value)
        TW_TRY(read_neuron_list(r, &neurons, &stimulus, err));
    return placed(tw_add_stimulus(r->network, &stimulus, err), json, err);
}

static tw_status read_reward(const reader *r, const tw_json *json, tw_error *err) {
    static const char *const keys[] = {"step", "value"};
    TW_TRY(tw_json_expect_keys(json, keys, TW_LENGTH(keys), 2, err));
    int32_t step = 0, value = 0;
    TW_TRY(get_integer(json, "step", &step, err));
    TW_TRY(get_integer(json, "value", &value, err));
    return placed(tw_add_reward(r->network, step, value, err), json, err);
}

static tw_status read_rule(const tw_json *learning, const char *key, tw_n1_rule *rule,
                           tw_error *err) {
    tw_json list = tw_json_get(learning, key);
    TW_TRY(tw_json_expect_list(&list, err));
    for (int i = 0; i < tw_json_count(&list); i++) {
        tw_json item = tw_json_at(&list, i);
        const char *line = json_string_value(item.value);
        int64_t word = 0;
        if (!line)
            TW_TRY(tw_json_integer(&item, 0, UINT32_MAX, &word, err));
        TW_TRY(placed(line ? tw_n1_assemble(rule, NULL, line, err)
                           : tw_n1_add_word(rule, (uint32_t)word, err),
                      &item, err));
    }
    return TW_OK;
}

static tw_status read_learning(const tw_json *json, tw_learning *learning, tw_error *err) {
    static const char *const keys[] = {"mode", "ltd", "ltp"}, *const modes[] = {"stdp",
                                                                                "three_factor"};
    TW_TRY(tw_json_expect_keys(json, keys, TW_LENGTH(keys), 1, err));
    int mode = 0;
    tw_n1_rule ltd = {0}, ltp = {0};
    TW_TRY(get_choice(json, "mode", modes, TW_LENGTH(modes), &mode, err));
    TW_TRY(read_rule(json, "ltd", &ltd, err));
    TW_TRY(read_rule(json, "ltp", &ltp, err));
    *learning = tw_n1_custom_learning((tw_learning_mode)(TW_LEARN_STDP + mode), &ltd, &ltp);
    learning->has_microcode = has(json, "ltd") || has(json, "ltp");
    return TW_OK;
}

static tw_status read_each(const reader *r, const tw_json *root, const char *key, item_reader *read,
                           tw_error *err) {
    tw_json list = tw_json_get(root, key);
    TW_TRY(tw_json_expect_list(&list, err));
    for (int i = 0; i < tw_json_count(&list); i++) {
        tw_json item = tw_json_at(&list, i);
        TW_TRY(read(r, &item, err));
    }
    return TW_OK;
}

static tw_status read_root(tw_arena *arena, reader *r, const tw_json *root, tw_error *err) {
    static const char *const keys[] = {"format",   "steps",   "populations", "connections",
                                       "stimulus", "rewards", "learning",    "graded"};
    const char *format = FORMAT;
    TW_TRY(get_string(root, "format", &format, err));
    if (strcmp(format, FORMAT) != 0)
        return tw_json_fail(root, err, "the format is '%.80s', but must be '" FORMAT "'", format);
    TW_TRY(tw_json_expect_keys(root, keys, TW_LENGTH(keys), 3, err));
    int32_t steps = 0;
    TW_TRY(get_integer(root, "steps", &steps, err));
    TW_TRY(placed(tw_start_network(arena, root->key, steps, &r->network, err), root, err));
    TW_TRY(read_each(r, root, "populations", read_population, err));
    TW_TRY(read_each(r, root, "connections", read_connection, err));
    TW_TRY(read_each(r, root, "stimulus", read_stimulus, err));
    TW_TRY(read_each(r, root, "rewards", read_reward, err));
    tw_json learning = tw_json_get(root, "learning"), graded = tw_json_get(root, "graded");
    if (learning.value)
        TW_TRY(read_learning(&learning, &r->network->learning, err));
    return tw_json_flag(&graded, &r->network->graded, err);
}

tw_status tw_read_network_file(tw_arena *arena, const char *path, tw_network **network,
                               tw_error *err) {
    reader r = {.scratch = tw_arena_create(arena)};
    tw_json root;
    TW_TRY(tw_read_json_with_tables(r.scratch, path, LARGEST_FILE, &root, &r.tables, err));
    TW_TRY(read_root(arena, &r, &root, err));
    tw_arena_destroy(r.scratch);
    *network = r.network;
    return TW_OK;
}

bool tw_looks_like_network_file(tw_arena *arena, const char *path) {
    static const char *const signs[] = {"tilewright-snn", "\"populations\""};
    tw_arena *scratch = tw_arena_create(arena);
    tw_bytes file = {0};
    bool found = false;
    if (tw_map_file(scratch, path, &file, &(tw_error){0}) == TW_OK && file.size > 0)
        for (int i = 0; !found && i < TW_LENGTH(signs); i++)
            found = memmem(file.data, file.size, signs[i], strlen(signs[i])) != NULL;
    tw_arena_destroy(scratch);
    return found;
}
