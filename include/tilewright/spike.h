/* Spiking networks built in code, and a simulated Catalyst N1 that takes commands. docs/n1.md gives
 * the meaning and range of each field. Everything passed in is copied, and a call that fails
 * changes nothing. A field called `reserved` is for later releases: leave it zero. */
#ifndef TILEWRIGHT_SPIKE_H
#define TILEWRIGHT_SPIKE_H

#include <tilewright/job.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_network tw_network;

typedef struct {
    int32_t threshold, leak, resting, refrac, dend_threshold, noise_config, tau1, tau2;
    int32_t decay_v, decay_u, bias;
    int32_t reserved[5];
} tw_neuron;

typedef enum {
    TW_TOPOLOGY_LIST,
    TW_TOPOLOGY_MATRIX,
    TW_TOPOLOGY_ALL_TO_ALL,
    TW_TOPOLOGY_ONE_TO_ONE,
    TW_TOPOLOGY_RANDOM_SPARSE,
    TW_TOPOLOGY_FIXED_FAN_IN,
    TW_TOPOLOGY_FIXED_FAN_OUT
} tw_topology;

/* A hint for storage, which never changes behaviour. */
typedef enum { TW_ROW_SPARSE, TW_ROW_DENSE, TW_ROW_POP } tw_row_format;

/* Neurons count from 0 in each population. */
typedef struct {
    int32_t source, target, weight;
} tw_synapse;

typedef struct {
    const char *source, *target; /* populations */
    tw_topology topology;
    int32_t delay, compartment;
    tw_row_format format;
    const tw_synapse *synapses; /* of a list */
    int64_t synapse_count;
    const int32_t *matrix; /* a row for each source, a column for each target; 0 is no synapse */
    int32_t weight;        /* of every other topology */
    double p;              /* of TW_TOPOLOGY_RANDOM_SPARSE */
    int32_t fan;           /* of the two fixed fans */
    uint64_t seed;
    int64_t reserved[4];
} tw_connection;

/* Acts at step, step + every, ... below `until`. */
typedef struct {
    const char *population;
    int32_t step, until, every, current;
    const int32_t *neurons; /* NULL for all */
    int32_t neuron_count;
    int64_t reserved[4];
} tw_stimulus;

typedef enum { TW_LEARN_OFF, TW_LEARN_STDP, TW_LEARN_THREE_FACTOR } tw_learning_mode;

TW_API tw_neuron tw_neuron_defaults(void);

/* `name` stands for the network in reports and errors. */
TW_API tw_status tw_network_create(const char *name, int32_t steps, tw_network **network,
                                   tw_error *err);
/* From a network file, to which more may be added. */
TW_API tw_status tw_network_read(const char *path, tw_network **network, tw_error *err);
TW_API void tw_network_destroy(tw_network *network);

/* The populations one by one, as "spikes" counts them; false after the last. The name lasts as long
 * as the network. */
TW_API bool tw_network_population(const tw_network *network, int index, const char **name,
                                  int32_t *size);

/* A NULL `neuron` means the defaults. */
TW_API tw_status tw_network_add_population(tw_network *network, const char *name, int32_t size,
                                           const tw_neuron *neuron, tw_error *err);
TW_API tw_status tw_network_add_connection(tw_network *network, const tw_connection *connection,
                                           tw_error *err);
TW_API tw_status tw_network_add_stimulus(tw_network *network, const tw_stimulus *stimulus,
                                         tw_error *err);
TW_API tw_status tw_network_add_reward(tw_network *network, int32_t step, int32_t value,
                                       tw_error *err);
TW_API void tw_network_set_graded(tw_network *network, bool graded);
/* `ltd` and `ltp` are lines of assembly. If both are NULL, the built-in rule runs. */
TW_API tw_status tw_network_set_learning(tw_network *network, tw_learning_mode mode,
                                         const char *ltd, const char *ltp, tw_error *err);

/* The network must outlive the job. Without the option "out", "run" gives int32 outputs: "spikes",
 * with rows of step, population and neuron, and, if the network learns, "weights", with rows of
 * connection, source, target and weight. */
TW_API tw_status tw_job_create_for_network(const tw_network *network, tw_job **job, tw_error *err);

typedef struct tw_n1_device tw_n1_device;

/* A chip at power-on. `chip` is a preset or a chip file of the family n1. */
TW_API tw_status tw_n1_device_create(const char *chip, tw_n1_device **device, tw_error *err);
TW_API void tw_n1_device_destroy(tw_n1_device *device);
/* Executes whole commands; those before a faulty one keep their effect. The replies last until the
 * next call. */
TW_API tw_status tw_n1_device_send(tw_n1_device *device, const void *commands, size_t size,
                                   const uint8_t **replies, size_t *reply_size, tw_error *err);

#ifdef __cplusplus
}
#endif

#endif
