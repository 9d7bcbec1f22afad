/* The host protocol: an opcode byte and a fixed, big-endian payload. The table is here so that
 * encoding or decoding a known opcode compiles to a few shifts. */
#ifndef TW_SNN_N1_COMMANDS_H
#define TW_SNN_N1_COMMANDS_H

#include "base/bitfield.h"
#include "base/file.h"
#include "chip/families/n1.h"
#include "snn/neuron.h"

enum {
    TW_N1_LOCAL_SLOTS = 8,
    TW_N1_GLOBAL_SLOTS = 4,
    TW_N1_SLOTS = TW_N1_LOCAL_SLOTS + TW_N1_GLOBAL_SLOTS,
    TW_N1_CLUSTER_CORES = 4,
    TW_N1_SPIKE_QUEUE = 64,  /* of a core, in a step */
    TW_N1_DELAY_QUEUE = 64,  /* of a core, for one step of arrival */
    TW_N1_ROUTE_QUEUE = 512, /* of the chip, in a step */
    TW_N1_MICROCODE_WORDS = 256,
    TW_N1_FULL_TRACE = 100,
    TW_N1_MOST_FIELDS = 6,
    TW_N1_LONGEST_COMMAND = 10,
    TW_N1_ACKNOWLEDGED = 0xAA,
    TW_N1_RUN_DONE = 0xDD
};

typedef enum {
    TW_N1_POOL = 0x01,
    TW_N1_ROUTE,
    TW_N1_STIMULUS,
    TW_N1_RUN,
    TW_N1_STATUS,
    TW_N1_CONFIG,
    TW_N1_NEURON,
    TW_N1_INDEX,
    TW_N1_REWARD,
    TW_N1_DELAY,
    TW_N1_FORMAT,
    TW_N1_LEARN,
    TW_N1_NOISE_SEED,
    TW_N1_PROBE,
    TW_N1_DENDRITE_TREE,
    TW_N1_GLOBAL_ROUTE,
    TW_N1_CLOCK_STALL = 0x1C,
    TW_N1_CLEAR_COUNTERS,
    TW_N1_OPCODES
} tw_n1_opcode;

enum {
    TW_N1_LEARNS = 1 << 0,
    TW_N1_GRADED = 1 << 1,
    TW_N1_DENDRITES = 1 << 2,
    TW_N1_ASYNCHRONOUS = 1 << 3,
    TW_N1_THREE_FACTOR = 1 << 4,
    TW_N1_NOISE = 1 << 5,
    TW_N1_SKIPS_IDLE = 1 << 6,
    TW_N1_SCALES_INPUT = 1 << 7,
    TW_N1_ANY_LEARNING = TW_N1_LEARNS | TW_N1_THREE_FACTOR
};

enum {
    TW_N1_PROBE_V,
    TW_N1_PROBE_THRESHOLD,
    TW_N1_PROBE_X1,
    TW_N1_PROBE_X2,
    TW_N1_PROBE_REFRACTORY,
    TW_N1_PROBE_SUMS, /* one for each compartment */
    TW_N1_PROBE_LEAK = 9,
    TW_N1_PROBE_RESTING,
    TW_N1_PROBE_WEIGHT,
    TW_N1_PROBE_ELIGIBILITY,
    TW_N1_PROBE_U,
    TW_N1_PROBE_COUNTERS, /* four, each in two halves */
    TW_N1_PROBE_LOG = 22,
    TW_N1_PROBE_LOG_STEP,
    TW_N1_PROBE_LOG_COUNT
};

/* NEURON's ids. */
enum {
    TW_N1_ID_THRESHOLD,
    TW_N1_ID_LEAK,
    TW_N1_ID_RESTING,
    TW_N1_ID_REFRAC,
    TW_N1_ID_UNUSED,
    TW_N1_ID_NOISE,
    TW_N1_ID_TAU1,
    TW_N1_ID_TAU2,
    TW_N1_ID_DENDRITE1,
    TW_N1_ID_DENDRITE2,
    TW_N1_ID_DENDRITE3,
    TW_N1_ID_EPOCH,
    TW_N1_ID_REWARD_TAU,
    TW_N1_ID_TARGET_RATE,
    TW_N1_ID_ADAPTATION,
    TW_N1_ID_DENDRITE_TREE,
    TW_N1_ID_DECAY_V,
    TW_N1_ID_DECAY_U,
    TW_N1_ID_BIAS,
    TW_N1_ID_TAU_X2,
    TW_N1_ID_TAU_Y2,
    TW_N1_ID_TAU_Y3,
    TW_N1_ID_PARENT,
    TW_N1_ID_JOIN,
    TW_N1_ID_ROOT,
    TW_N1_ID_AXON_TYPE,
    TW_N1_ID_AXON_FORMAT,
    TW_N1_ID_LOG,
    TW_N1_ID_CLEAR_COUNTERS,
    TW_N1_ID_NOISE_TARGET,
    TW_N1_ID_LEAST_V,
    TW_N1_ID_MOST_V,
    TW_N1_IDS
};

typedef struct {
    const char *name;
    int width; /* the bits that count; only 16 are signed */
} tw_n1_parameter;

extern const tw_n1_parameter tw_n1_parameters[TW_N1_IDS];

typedef struct {
    const char *name; /* NULL for an unknown opcode */
    int size;         /* of the payload */
    tw_bit_layout layout;
} tw_n1_command;

/* clang-format off */
#define TW_U(name, low, width) {name, low, width, TW_FIELD_UNSIGNED, 0, 0}
#define TW_SPLIT(name, low, top_low) {name, low, 8, TW_FIELD_UNSIGNED, top_low, 2}
#define TW_S16(name) {name, 0, 16, TW_FIELD_SIGNED, 0, 0}
#define TW_HEX(name, width) {name, 0, width, TW_FIELD_HEX, 0, 0}
#define TW_ROW(name, size, ...) \
    [TW_N1_##name] = {#name, size, TW_BIT_LAYOUT(((const tw_bitfield[]){__VA_ARGS__}))}
#define TW_ROUTE_FIELDS TW_U("core", 64, 8), TW_U("neuron", 48, 16), TW_U("slot", 40, 8), \
    TW_U("to_core", 32, 8), TW_U("to_neuron", 16, 16), TW_S16("weight")

static const tw_n1_command tw_n1_commands[TW_N1_OPCODES] = {
    TW_ROW(POOL, 8, TW_U("core", 56, 8), TW_U("address", 40, 16), TW_SPLIT("source", 24, 36),
           TW_SPLIT("target", 16, 34), TW_U("compartment", 38, 2), TW_S16("weight")),
    TW_ROW(ROUTE, 9, TW_ROUTE_FIELDS),
    TW_ROW(STIMULUS, 5, TW_U("core", 32, 8), TW_U("neuron", 16, 16), TW_S16("current")),
    TW_ROW(RUN, 2, TW_U("steps", 0, 16)),
    [TW_N1_STATUS] = {"STATUS", 0, {NULL, 0}},
    TW_ROW(CONFIG, 1, TW_HEX("flags", 8)),
    TW_ROW(NEURON, 6, TW_U("core", 40, 8), TW_U("neuron", 24, 16), TW_U("id", 16, 8),
           TW_S16("value")),
    TW_ROW(INDEX, 7, TW_U("core", 48, 8), TW_U("neuron", 32, 16), TW_U("base", 16, 16),
           TW_U("format", 14, 2), TW_U("count", 0, 12)),
    TW_ROW(REWARD, 2, TW_S16("value")),
    TW_ROW(DELAY, 4, TW_U("core", 24, 8), TW_U("address", 8, 16), TW_U("delay", 0, 8)),
    TW_ROW(FORMAT, 4, TW_HEX("payload", 32)),
    TW_ROW(LEARN, 6, TW_U("core", 40, 8), TW_U("address", 32, 8), TW_HEX("word", 32)),
    TW_ROW(NOISE_SEED, 3, TW_HEX("payload", 24)),
    TW_ROW(PROBE, 4, TW_U("core", 24, 8), TW_U("index", 8, 16), TW_U("what", 0, 8)),
    TW_ROW(DENDRITE_TREE, 4, TW_U("core", 24, 8), TW_U("neuron", 8, 16), TW_HEX("parents", 8)),
    TW_ROW(GLOBAL_ROUTE, 9, TW_ROUTE_FIELDS),
    TW_ROW(CLOCK_STALL, 1, TW_HEX("payload", 8)),
    TW_ROW(CLEAR_COUNTERS, 1, TW_HEX("payload", 8)),
};

#undef TW_U
#undef TW_SPLIT
#undef TW_S16
#undef TW_HEX
#undef TW_ROW
#undef TW_ROUTE_FIELDS
/* clang-format on */

__attribute__((always_inline)) static inline void tw_n1_encode(tw_text *stream, tw_n1_opcode opcode,
                                                               const int64_t *values) {
    const tw_n1_command *command = &tw_n1_commands[opcode];
    if (stream->length + TW_N1_LONGEST_COMMAND >= stream->capacity)
        tw_reserve(stream, TW_N1_LONGEST_COMMAND);
    uint8_t *bytes = (uint8_t *)stream->bytes + stream->length;
    stream->length += (size_t)command->size + 1;
    bytes[0] = (uint8_t)opcode;
    tw_word_store(bytes + 1, command->size, tw_bits_encode(&command->layout, values));
    bytes[command->size + 1] = 0;
}

/* TW_N1_PUT(stream, RUN, 1) */
#define TW_N1_PUT(stream, name, ...) \
    tw_n1_encode(stream, TW_N1_##name, (const int64_t[TW_N1_MOST_FIELDS]){__VA_ARGS__})

static inline tw_bytes tw_n1_bytes(const tw_text *stream) {
    return (tw_bytes){(const uint8_t *)tw_text_string(stream), stream->length};
}

static inline tw_word tw_n1_payload(tw_n1_opcode opcode, const uint8_t *command) {
    return tw_word_load(command + 1, tw_n1_commands[opcode].size);
}

/* Fails unless `size` bytes begin with a whole command, with no reserved bit set. */
tw_status tw_n1_check_command(const uint8_t *command, size_t size, tw_error *err);

#endif
