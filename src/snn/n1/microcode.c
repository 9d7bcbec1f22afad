#include "snn/n1/microcode.h"

#include "base/integer.h"
#include "base/lexer.h"

#include <string.h>

enum { OPCODE, D, A, B, N, IMM, FIELDS, REGISTERS = 8 };

static const tw_bitfield fields[FIELDS] = {
    [OPCODE] = {"opcode", 28, .width = 4}, [D] = {"d", 25, .width = 3},
    [A] = {"a", 22, .width = 3},           [B] = {"b", 19, .width = 3},
    [N] = {"n", 16, .width = 3},           [IMM] = {"imm", 0, 16, .style = TW_FIELD_SIGNED}};
static const tw_bit_layout layout = TW_BIT_LAYOUT(fields);

static const struct {
    const char *name;
    int required;
    uint8_t operands[5]; /* fields, ending with 0 */
} operations[] = {[TW_N1_NOP] = {"NOP", 0, {0}},          [TW_N1_ADD] = {"ADD", 3, {D, A, B}},
                  [TW_N1_SUB] = {"SUB", 3, {D, A, B}},    [TW_N1_MUL] = {"MUL", 3, {D, A, B, N}},
                  [TW_N1_SHR] = {"SHR", 3, {D, A, N}},    [TW_N1_SHL] = {"SHL", 3, {D, A, N}},
                  [TW_N1_MAX] = {"MAX", 3, {D, A, B}},    [TW_N1_MIN] = {"MIN", 3, {D, A, B}},
                  [TW_N1_LOADI] = {"LOADI", 2, {D, IMM}}, [TW_N1_STORE_W] = {"STORE_W", 1, {A}},
                  [TW_N1_STORE_E] = {"STORE_E", 1, {A}},  [TW_N1_SKIP_Z] = {"SKIP_Z", 1, {A}},
                  [TW_N1_SKIP_NZ] = {"SKIP_NZ", 1, {A}},  [TW_N1_HALT] = {"HALT", 0, {0}}};

static const char *const register_names[REGISTERS] = {"TRACE1", "TRACE2", "WEIGHT", "ELIG",
                                                      "CONST",  "TEMP0",  "TEMP1",  "REWARD"};

static tw_status parse_number(const tw_asm_line *line, tw_span token, int64_t least, int64_t most,
                              int64_t *value, tw_error *err) {
    tw_numeral number;
    if (!tw_span_number(token, &number) || number.value < least || number.value > most)
        return tw_asm_fail(line, token, err,
                           "expected a number from %" PRId64 " to %" PRId64 ", found '%.*s'", least,
                           most, TW_SPAN(token));
    *value = number.value;
    return TW_OK;
}

static tw_status parse_operand(const tw_asm_line *line, tw_span token, int field, int64_t *value,
                               tw_error *err) {
    if (field == N)
        return parse_number(line, token, 0, 7, value, err);
    if (field == IMM)
        return parse_number(line, token, INT16_MIN, UINT16_MAX, value, err);
    for (*value = 0; *value < REGISTERS; ++*value)
        if (tw_span_is(token, register_names[*value]) ||
            tw_span_is(token, (const char[]){'R', (char)('0' + *value), 0}))
            return TW_OK;
    return tw_asm_fail(line, token, err, "expected a register, such as R5 or WEIGHT, found '%.*s'",
                       TW_SPAN(token));
}

static tw_status parse_instruction(const tw_asm_line *line, tw_span name, tw_span *rest,
                                   int64_t *word, tw_error *err) {
    int opcode = 0;
    while (!tw_span_is(name, operations[opcode].name))
        if (++opcode == TW_LENGTH(operations))
            return tw_asm_fail(line, name, err, "unknown instruction '%.*s'", TW_SPAN(name));
    int64_t values[FIELDS] = {[OPCODE] = opcode};
    int given = 0;
    tw_span token;
    for (int field; (field = operations[opcode].operands[given]) && tw_asm_next_token(rest, &token);
         given++)
        TW_TRY(parse_operand(line, token, field, &values[field], err));
    if (given < operations[opcode].required)
        return tw_asm_fail(line, name, err, "%s needs %d operands, but has %d",
                           operations[opcode].name, operations[opcode].required, given);
    *word = (int64_t)tw_bits_encode(&layout, values);
    return TW_OK;
}

static tw_status parse_line(const tw_asm_line *line, tw_n1_rule *rule, tw_error *err) {
    tw_span rest = line->code, name, token;
    int64_t word = 0;
    if (!tw_asm_next_token(&rest, &name))
        return TW_OK; /* only commas */
    if (tw_span_is(name, ".word")) {
        tw_asm_next_token(&rest, &token);
        TW_TRY(parse_number(line, token, 0, UINT32_MAX, &word, err));
    } else {
        TW_TRY(parse_instruction(line, name, &rest, &word, err));
    }
    if (tw_asm_next_token(&rest, &token))
        return tw_asm_fail(line, token, err, "'%.*s' is one operand too many", TW_SPAN(token));
    if (tw_n1_add_word(rule, (uint32_t)word, err) != TW_OK)
        return tw_asm_fail(line, line->code, err, "%s", err->message);
    return TW_OK;
}

tw_status tw_n1_add_word(tw_n1_rule *rule, uint32_t word, tw_error *err) {
    if (rule->count == TW_RULE_WORDS)
        return tw_fail(err, TW_BAD_INPUT, "the rule is too long: it may have at most %d words",
                       TW_RULE_WORDS);
    rule->words[rule->count++] = word;
    return TW_OK;
}

tw_status tw_n1_assemble(tw_n1_rule *rule, const char *name, const char *text, tw_error *err) {
    tw_asm_lexer lexer = {name, text, ";#", 0};
    for (tw_asm_line line; tw_asm_next_line(&lexer, &line);)
        TW_TRY(parse_line(&line, rule, err));
    return TW_OK;
}

tw_learning tw_n1_custom_learning(tw_learning_mode mode, const tw_n1_rule *ltd,
                                  const tw_n1_rule *ltp) {
    tw_learning learning = {mode, .has_microcode = true};
    memcpy(learning.microcode, ltd->words, sizeof ltd->words);
    memcpy(learning.microcode + TW_RULE_WORDS, ltp->words, sizeof ltp->words);
    return learning;
}

tw_n1_instruction tw_n1_decode(uint32_t word) {
    int64_t values[FIELDS];
    tw_bits_decode(&layout, word, values);
    return (tw_n1_instruction){(int)values[OPCODE], (int)values[D], (int)values[A],
                               (int)values[B],      (int)values[N], (int)values[IMM]};
}

const char *tw_n1_operation_name(int opcode) {
    return operations[opcode].name;
}

/* Registers wrap at 64 bits. */
static int64_t compute(int opcode, int64_t a, int64_t b, int n, int64_t imm) {
    switch (opcode) {
    case TW_N1_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case TW_N1_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case TW_N1_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b) >> n;
    case TW_N1_SHR:
        return (a < 0 ? a + (1 << n) - 1 : a) >> n;
    case TW_N1_SHL:
        return (int64_t)((uint64_t)a << n);
    case TW_N1_MAX:
        return tw_max(a, b);
    case TW_N1_MIN:
        return tw_min(a, b);
    default:
        return imm;
    }
}

void tw_n1_run_microcode(const uint32_t *words, bool three_factor, tw_n1_plastic *synapse) {
    int64_t registers[REGISTERS] = {synapse->trace1, synapse->trace2, synapse->weight,
                                    synapse->eligibility, [7] = synapse->reward};
    for (int at = 0; at < TW_RULE_WORDS; at++) {
        tw_n1_instruction in = tw_n1_decode(words[at]);
        int opcode = in.opcode;
        int64_t a = registers[in.a];
        if (opcode >= TW_N1_ADD && opcode <= TW_N1_LOADI)
            registers[in.d] = compute(opcode, a, registers[in.b], in.n, in.immediate);
        else if (opcode == TW_N1_STORE_W && !three_factor)
            synapse->weight = (int)tw_min(tw_max(a, 0), TW_N1_MOST_WEIGHT);
        else if (opcode == TW_N1_STORE_E && three_factor)
            synapse->eligibility =
                (int)tw_min(tw_max(a, -TW_N1_MOST_ELIGIBILITY), TW_N1_MOST_ELIGIBILITY);
        else if (opcode == TW_N1_SKIP_Z || opcode == TW_N1_SKIP_NZ)
            at += (a == 0) == (opcode == TW_N1_SKIP_Z);
        else if (opcode == TW_N1_HALT)
            return;
    }
}
