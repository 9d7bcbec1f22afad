/* A stage's fingerprint is a cache key, so it must cover every field that time depends on. The
 * initialisers here are positional: a new field stops this file from compiling until it is listed,
 * as TIMED or as UNTIMED. Each field is then changed in turn. */
#include "support/test.h"

#include "sim/programs.h"
#include "sim/stage/fingerprint.h"
#include "sim/trial.h"

#pragma GCC diagnostic error "-Wmissing-field-initializers"

static struct {
    int changed, seen; /* fields, in the order in which they are evaluated */
    int line;
    bool is_timed;
} fields;

static int field(int value, int other, bool is_timed, int line) {
    if (fields.seen++ != fields.changed)
        return value;
    fields.is_timed = is_timed;
    fields.line = line;
    return other;
}

#define TIMED(value, other) field(value, other, true, __LINE__)
#define UNTIMED(value, other) field(value, other, false, __LINE__)
#define NUMBER(value) tw_expr_number(test_arena, value)
#define KEEP(...) TW_CLONE(test_arena, &(__VA_ARGS__), 1)

enum { HOME, LOCAL, RING };

static tw_buffer home_buffer(void) {
    tw_buffer_layout layout = {TIMED(64, 128), TIMED(0, 32),       TIMED(32, 64),
                               TIMED(1, 2),    TIMED(false, true), TIMED(0, 1)};
    return (tw_buffer){UNTIMED(0, 1) ? "a" : "b",
                       UNTIMED(TW_BUFFER_INPUT, TW_BUFFER_STATE),
                       TIMED(TW_DRAM, TW_SHARED),
                       UNTIMED(0, 4096), /* but for the partition that it lies in */
                       TIMED(TW_F32, TW_BF16),
                       TIMED(4096, 8192),
                       1,
                       UNTIMED(TW_STREAM_LOAD, TW_STREAM_STORE),
                       UNTIMED(TW_STREAM_LOAD, TW_STREAM_STORE),
                       {0, 0}, /* only a ring's */
                       UNTIMED(0, 1),
                       UNTIMED(0, 1),
                       layout,
                       {0}};
}

static tw_region region_of(int buffer, int rank) {
    tw_region_span spans[2];
    for (int i = 0; i < rank; i++)
        spans[i] = (tw_region_span){NUMBER(TIMED(8, 4)), TIMED(i ? 1 : 64, 2)};
    return (tw_region){TIMED(buffer, buffer == HOME ? LOCAL : HOME), NUMBER(UNTIMED(0, 1)),
                       TIMED(rank, rank - 1), TW_CLONE(test_arena, spans, rank)};
}

static const tw_core_range *receivers(void) {
    tw_core_range range = {NUMBER(TIMED(0, 1)), NUMBER(TIMED(0, 1)), NUMBER(TIMED(1, 0)),
                           NUMBER(TIMED(1, 0))};
    return TIMED(0, 1) ? NULL : KEEP(range);
}

static const tw_copy_op *copy_op(void) {
    tw_expr before[] = {NUMBER(UNTIMED(0, 1)), NUMBER(0)};
    tw_region indices = region_of(LOCAL, 1);
    tw_copy_op op = {region_of(LOCAL, 2),
                     region_of(HOME, 2),
                     TIMED(0, 1) ? NULL : TW_CLONE(test_arena, before, 2),
                     {UNTIMED(0, 1)},
                     TIMED(0, 1) ? NULL : KEEP(indices),
                     {TIMED(0, 1), UNTIMED(1, 2), TIMED(8, 0), TIMED(false, true)},
                     receivers(),
                     TIMED(0, 500)};
    return KEEP(op);
}

static const tw_matmul_op *matmul_op(void) {
    tw_matmul_op op = {
        region_of(LOCAL, 1), region_of(LOCAL, 2), region_of(LOCAL, 2),    TIMED(1, 2),
        TIMED(false, true),  NUMBER(TIMED(0, 1)), TIMED(TW_F32, TW_BF16), TIMED(1, 2),
        TIMED(1, 2)};
    return KEEP(op);
}

static const tw_vector_op *vector_op(void) {
    tw_step step = {TIMED(TW_STEP_LOAD, TW_STEP_CONSTANT),
                    TIMED(TW_F32, TW_BF16),
                    TIMED(0, 1),
                    TIMED(0, 1),
                    TIMED(0, 1),
                    {TIMED(0, 1), TIMED(0, 1), TIMED(0, 1)},
                    {UNTIMED(0, 1)}};
    tw_region input = region_of(LOCAL, 2), output = region_of(LOCAL, 2);
    tw_formula formula = {KEEP(step), TIMED(1, 0), TIMED(1, 0), TIMED(1, 0)};
    tw_vector_op op = {formula, TIMED(0, 1), KEEP(input), KEEP(output)};
    return KEEP(op);
}

static tw_statement statement_of(tw_statement_kind kind, tw_stream stream) {
    return (tw_statement){kind, stream, UNTIMED(0, 1), {{NULL, NULL, {0}}}};
}

static tw_statements loop_body(void) {
    tw_statement all[] = {statement_of(TW_DO_COPY, TIMED(TW_STREAM_LOAD, TW_STREAM_STORE)),
                          statement_of(TW_DO_MATMUL, TW_STREAM_MATRIX),
                          statement_of(TW_DO_VECTOR, TW_STREAM_VECTOR),
                          statement_of(TIMED(TW_DO_RELEASE, TW_DO_ACQUIRE), TW_STREAM_LOAD),
                          statement_of(TIMED(TW_DO_SIGNAL, TW_DO_WAIT), TW_STREAM_LOAD)};
    all[0].copy = copy_op();
    all[1].matmul = matmul_op();
    all[2].vector = vector_op();
    all[3].buffer = RING;
    all[4].sync = (__typeof__(all[4].sync)){TIMED(0, 1), NUMBER(TIMED(1, 2)), receivers()};
    return (tw_statements){TW_CLONE(test_arena, all, TW_LENGTH(all)), TW_LENGTH(all), 0};
}

static tw_program *program_with_change(int changed) {
    fields.changed = changed;
    fields.seen = 0;
    tw_program *program = program_from("chips 8");
    TW_PUSH(test_arena, program->buffers, home_buffer());
    TW_PUSH(test_arena, program->buffers, (tw_buffer){.memory = TW_SCRATCHPAD, .slots = 1});
    TW_PUSH(test_arena, program->buffers,
            (tw_buffer){.role = TW_BUFFER_RING,
                        .slots = TIMED(2, 3),
                        .across = {TIMED(2, 0), TIMED(1, 2)},
                        .producer = TIMED(TW_STREAM_LOAD, TW_STREAM_STORE)});
    tw_statement loop = statement_of(TIMED(TW_DO_FOR, TW_DO_IF), TW_STREAM_LOAD);
    loop.block =
        (__typeof__(loop.block)){UNTIMED(0, 1) ? "i" : "j", NUMBER(TIMED(3, 4)), loop_body()};
    tw_stage stage = {0,
                      TIMED(2, 3),
                      TIMED(2, 3),
                      {NULL, TIMED(2, 3), 0},
                      {KEEP(loop), 1, 1},
                      UNTIMED(0, 1),
                      UNTIMED(0, 1)};
    TW_PUSH(test_arena, program->stages, stage);
    return program;
}

static uint64_t fingerprint_of(const tw_program *program, const tw_chip *chip) {
    tw_decoded_stage decoded =
        tw_decode_stage(test_arena, program, program->stages.items, chip, NULL);
    return tw_stage_fingerprint(&decoded);
}

static int64_t cycles_of(const tw_program *program, const tw_chip *chip) {
    tw_trial_time time;
    assert_ok(
        tw_time_trial(NULL, program, program->stages.items, chip, INT64_MAX, &time, &test_error));
    return time.cycles;
}

TEST(each_field_changes_the_fingerprint_or_leaves_the_time) {
    tw_chip chip = round_chip("");
    const tw_program *plain = program_with_change(-1);
    for (int i = 0, count = fields.seen; i < count; i++) {
        const tw_program *changed = program_with_change(i);
        bool differs = fingerprint_of(changed, &chip) != fingerprint_of(plain, &chip);
        if (differs != fields.is_timed ||
            (!differs && cycles_of(changed, &chip) != cycles_of(plain, &chip)))
            fail_msg("the fingerprint is wrong about field %d, on line %d", i, fields.line);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(each_field_changes_the_fingerprint_or_leaves_the_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
