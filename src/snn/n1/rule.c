#include "snn/n1/rule.h"

/* Nothing that we emit writes ZERO. The traces that no network has make room for the others. */
enum { SCRATCH = 1, CONSTANT = 3, WEIGHT_COPY = 4, FIRST_TEMPORARY = 11, ZERO = 15 };
/* Of a network's microcode. */
enum { TRACE1, TRACE2, WEIGHT, ELIGIBILITY, REWARD = 7, GIVEN_REGISTERS };
enum { MOST_EXPANSION = 5 };

typedef struct {
    uint32_t words[MOST_EXPANSION * TW_RULE_WORDS + 3];
    int count;
    bool three_factor;
    int homes[GIVEN_REGISTERS];
    bool may_be_negative[GIVEN_REGISTERS], is_read[GIVEN_REGISTERS];
} program;

static uint32_t word_of(int opcode, int d, int a, int b, int n) {
    return (uint32_t)opcode << 28 | (uint32_t)(d << 24 | a << 20 | b << 16 | n << 13);
}

static void put(program *p, int opcode, int d, int a, int b, int n) {
    p->words[p->count++] = word_of(opcode, d, a, b, n);
}

/* Returns the register that has it. */
static int constant(program *p, int value) {
    if (value == 0)
        return ZERO;
    p->words[p->count++] = word_of(TW_N1_LOADI, CONSTANT, 0, 0, 0) | (uint16_t)value;
    return CONSTANT;
}

static int stored_register(const program *p) {
    return p->three_factor ? TW_N1_R_ELIGIBILITY : TW_N1_R_WEIGHT;
}

static int store_of(const program *p) {
    return p->three_factor ? TW_N1_STORE_E : TW_N1_STORE_W;
}

static int least_of(const program *p) {
    return p->three_factor ? -TW_N1_MOST_ELIGIBILITY : 0;
}

static int most_of(const program *p) {
    return p->three_factor ? TW_N1_MOST_ELIGIBILITY : TW_N1_MOST_WEIGHT;
}

/* It bounds the value before it moves it, so that no weight can wrap. */
static void put_built_in(program *p, bool potentiates) {
    int value = stored_register(p), bound = SCRATCH;
    put(p, TW_N1_SKIP_NZ, 0, TW_N1_R_TRACE1, 0, 0);
    put(p, TW_N1_HALT, 0, 0, 0, 0);
    put(p, TW_N1_SHR, SCRATCH, TW_N1_R_TRACE1, 0, 3);
    if (constant(p, potentiates ? most_of(p) : least_of(p)) != ZERO) {
        bound = CONSTANT;
        put(p, potentiates ? TW_N1_SUB : TW_N1_ADD, bound, bound, SCRATCH, 0);
    }
    put(p, potentiates ? TW_N1_MIN : TW_N1_MAX, value, value, bound, 0);
    put(p, potentiates ? TW_N1_ADD : TW_N1_SUB, value, value, SCRATCH, 0);
    put(p, store_of(p), 0, 0, 0, 0);
    put(p, TW_N1_HALT, 0, 0, 0, 0);
    p->is_read[TRACE1] = true;
}

static bool is_skip(int opcode) {
    return opcode == TW_N1_SKIP_Z || opcode == TW_N1_SKIP_NZ;
}

static bool has_two_operands(int opcode) {
    return opcode <= TW_N1_MUL || opcode == TW_N1_MAX || opcode == TW_N1_MIN;
}

static int read_register(program *p, int given) {
    p->is_read[given] = true;
    return p->homes[given];
}

static bool may_give_negative(const program *p, const tw_n1_instruction *in) {
    bool a = p->may_be_negative[in->a],
         b = has_two_operands(in->opcode) && p->may_be_negative[in->b];
    return in->opcode == TW_N1_LOADI ? in->immediate < 0
           : in->opcode == TW_N1_MAX ? a && b
                                     : in->opcode == TW_N1_SUB || a || b;
}

/* Puts the words that change nothing the rule can see, and returns the one that does. */
static uint32_t prepare(program *p, const tw_n1_instruction *in) {
    if (in->opcode == store_of(p)) {
        int value = stored_register(p), from = read_register(p, in->a);
        put(p, TW_N1_MIN, value, from, constant(p, most_of(p)), 0);
        if (p->may_be_negative[in->a])
            put(p, TW_N1_MAX, value, value, constant(p, least_of(p)), 0);
        return word_of(in->opcode, 0, 0, 0, 0);
    }
    if (in->opcode < TW_N1_ADD || in->opcode > TW_N1_LOADI)
        return word_of(in->opcode == TW_N1_HALT ? TW_N1_HALT : TW_N1_NOP, 0, 0, 0, 0);
    if (in->opcode == TW_N1_LOADI)
        return word_of(in->opcode, p->homes[in->d], 0, 0, 0) | (uint16_t)in->immediate;
    int a = read_register(p, in->a), b = has_two_operands(in->opcode) ? read_register(p, in->b) : 0;
    if (in->opcode == TW_N1_SHR && in->n > 0 && p->may_be_negative[in->a]) {
        /* The chip's shift rounds down, and the network's towards zero. */
        put(p, TW_N1_MIN, SCRATCH, a, ZERO, 0);
        put(p, TW_N1_MAX, SCRATCH, SCRATCH, constant(p, 1 - (1 << in->n)), 0);
        put(p, TW_N1_SUB, SCRATCH, a, SCRATCH, 0);
        a = SCRATCH;
    }
    return word_of(in->opcode, p->homes[in->d], a, b, in->n);
}

/* The chip has no jumps, and a skip passes one word. So skips come between an instruction's
 * preparation and its last word. */
static void put_translation(program *p, const uint32_t *words) {
    const int homes[GIVEN_REGISTERS] = {TW_N1_R_TRACE1,      TW_N1_R_TRACE2,  TW_N1_R_WEIGHT,
                                        TW_N1_R_ELIGIBILITY, FIRST_TEMPORARY, FIRST_TEMPORARY + 1,
                                        FIRST_TEMPORARY + 2, TW_N1_R_REWARD};
    memcpy(p->homes, homes, sizeof homes);
    p->may_be_negative[WEIGHT] = p->may_be_negative[ELIGIBILITY] = p->may_be_negative[REWARD] =
        true;
    /* A store goes through the register that the value came in, and must not change it. */
    p->homes[p->three_factor ? ELIGIBILITY : WEIGHT] = WEIGHT_COPY;
    put(p, TW_N1_ADD, WEIGHT_COPY, stored_register(p), ZERO, 0);
    int effective = 0; /* words, to the last store */
    for (int at = 0, skips = 0; at < TW_RULE_WORDS; at++) {
        tw_n1_instruction in = tw_n1_decode(words[at]);
        if (is_skip(in.opcode)) {
            skips++;
            continue;
        }
        uint32_t last = prepare(p, &in);
        bool is_certain = skips == 0;
        for (; skips > 0; skips--) {
            tw_n1_instruction skip = tw_n1_decode(words[at - skips]);
            put(p, skip.opcode, 0, read_register(p, skip.a), 0, 0);
        }
        if (last || !is_certain)
            p->words[p->count++] = last;
        if (in.opcode >= TW_N1_ADD && in.opcode <= TW_N1_LOADI)
            p->may_be_negative[in.d] =
                may_give_negative(p, &in) || (!is_certain && p->may_be_negative[in.d]);
        effective = in.opcode == store_of(p) ? p->count : effective;
        if (in.opcode == TW_N1_HALT && is_certain)
            break;
    }
    p->count = effective;
    put(p, TW_N1_HALT, 0, 0, 0, 0);
}

tw_status tw_n1_translate_rule(const tw_learning *learning, tw_n1_chip_rule *rule, tw_error *err) {
    bool three_factor = learning->mode == TW_LEARN_THREE_FACTOR;
    *rule = (tw_n1_chip_rule){.reads_reward = three_factor};
    for (int potentiates = 0; learning->mode != TW_LEARN_OFF && potentiates < 2; potentiates++) {
        program p = {.three_factor = three_factor};
        if (learning->has_microcode)
            put_translation(&p, learning->microcode + (potentiates ? TW_RULE_WORDS : 0));
        else
            put_built_in(&p, potentiates);
        if (p.count > TW_N1_PROGRAM_WORDS)
            return tw_fail(err, TW_DOES_NOT_FIT,
                           "%s takes %d words of the chip's microcode, and the most is %d; use "
                           "fewer stores, or fewer SHR of numbers that may be negative",
                           potentiates ? "ltp" : "ltd", p.count, TW_N1_PROGRAM_WORDS);
        memcpy(rule->words + tw_n1_entry_point(three_factor, potentiates), p.words,
               (size_t)p.count * sizeof *p.words);
        rule->reads_trace1 |= p.is_read[TRACE1];
        rule->reads_trace2 |= p.is_read[TRACE2];
        rule->reads_reward |= p.is_read[REWARD];
    }
    return TW_OK;
}

void tw_n1_print_for_chip(tw_text *text, uint32_t word) {
    tw_n1_instruction in = tw_n1_decode_for_chip(word);
    tw_print(text, "%s",
             in.opcode == TW_N1_STORE_DELAY ? "STORE_DELAY"
             : in.opcode == TW_N1_STORE_TAG ? "STORE_TAG"
                                            : tw_n1_operation_name(in.opcode));
    if (is_skip(in.opcode))
        tw_print(text, " R%d", in.a);
    if (in.opcode == TW_N1_LOADI)
        tw_print(text, " R%d, %d", in.d, in.immediate);
    if (in.opcode < TW_N1_ADD || in.opcode >= TW_N1_LOADI)
        return;
    tw_print(text, " R%d, R%d", in.d, in.a);
    if (has_two_operands(in.opcode))
        tw_print(text, ", R%d", in.b);
    if (in.opcode >= TW_N1_MUL && in.opcode <= TW_N1_SHL)
        tw_print(text, ", %d", in.n);
}
