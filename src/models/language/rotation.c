/* The frequencies of rotary embeddings, with the ways in which models stretch them. */
#include "models/language/reader.h"

#include "base/integer.h"

#include <math.h>

enum { PLAIN, LINEAR, LLAMA3, YARN, DYNAMIC, PROPORTIONAL, LONGROPE, SU };

typedef struct {
    int type;
    double theta, factor, original;
    double part;       /* of a head that is rotated */
    double low, high;  /* llama3: the turns in the original context between which it blends */
    double fast, slow; /* the same for YaRN */
    bool truncates;    /* YaRN blends between whole indices */
    double scale, mscale, mscale_all;
    double *divisors[2]; /* longrope: of each frequency, within the original context and past it */
    int divisor_counts[2];
} stretch;

static tw_status read_divisors(tw_arena *arena, const tw_json *rope, stretch *s, tw_error *err) {
    for (int i = 0; i < 2; i++) {
        tw_json list = tw_lm_key(rope, i ? "long_factor" : "short_factor");
        TW_TRY(tw_json_expect_list(&list, err));
        s->divisor_counts[i] = tw_json_count(&list);
        s->divisors[i] = TW_NEW(arena, double, s->divisor_counts[i]);
        for (int j = 0; j < s->divisor_counts[i]; j++) {
            tw_json entry = tw_json_at(&list, j);
            TW_TRY(tw_json_real(&entry, 1e-6, 1e30, &s->divisors[i][j], err));
        }
    }
    return TW_OK;
}

static tw_status read_stretch(const tw_lm_reader *r, const tw_json *rope, stretch *s) {
    static const char *const types[] = {"default", "linear",       "llama3",   "yarn",
                                        "dynamic", "proportional", "longrope", "su"};
    const struct {
        const char *key;
        double *value, least;
    } reals[] = {{"rope_theta", &s->theta, 1e-6},
                 {"factor", &s->factor, 1e-6},
                 {"low_freq_factor", &s->low, 1e-6},
                 {"high_freq_factor", &s->high, 1e-6},
                 {"beta_fast", &s->fast, 1e-6},
                 {"beta_slow", &s->slow, 1e-6},
                 {"attention_factor", &s->scale, 1e-6},
                 {"original_max_position_embeddings", &s->original, 1e-6},
                 {"partial_rotary_factor", &s->part, 1e-6},
                 {"mscale", &s->mscale, 0},
                 {"mscale_all_dim", &s->mscale_all, 0}};
    const tw_lm_family *family = r->config->family;
    tw_error *err = r->err;
    if (!rope->value)
        return TW_OK;
    if (!json_is_object(rope->value))
        return tw_json_fail(rope, err, "must be an object, with a rope_type and its settings");
    tw_json type = tw_lm_either(rope, "rope_type", "type");
    tw_json factor = tw_lm_key(rope, "factor");
    TW_TRY(tw_json_choice(&type, types, TW_LENGTH(types) - !family->means_longrope, &s->type, err));
    if (family->means_longrope && (s->type == SU || s->type == YARN))
        s->type = LONGROPE;
    if (factor.value ? !type.value : type.value && s->type != PLAIN && s->type < PROPORTIONAL)
        return tw_json_fail(factor.value ? &type : &factor, err, "is missing");
    for (int i = 0; i < TW_LENGTH(reals); i++) {
        tw_json key = tw_lm_key(rope, reals[i].key);
        TW_TRY(tw_json_real(&key, reals[i].least, 1e30, reals[i].value, err));
    }
    tw_json truncates = tw_lm_key(rope, "truncate");
    TW_TRY(tw_json_flag(&truncates, &s->truncates, err));
    if (s->type == LONGROPE)
        TW_TRY(read_divisors(r->arena, rope, s, err));
    if (family->rotates_in_space) /* a token of text has the same place on every axis */
        tw_lm_either(rope, "mrope_section", "mrope_interleaved");
    return tw_lm_refuse_unread(rope, false, err);
}

static double clamp_unit(double x) {
    return fmin(fmax(x, 0), 1);
}

/* The index of the frequency that turns so many times over the original context. */
static double index_turning(const stretch *s, double size, double turns) {
    return size * log(s->original / (2 * M_PI * turns)) / (2 * log(s->theta));
}

/* How far frequency `i` is slowed: 0 not at all, 1 by the whole factor. */
static double slowing(const stretch *s, double size, int i, double frequency) {
    if (s->type == LLAMA3 && s->high == s->low)
        return s->original * frequency / (2 * M_PI) < s->low;
    if (s->type == LLAMA3)
        return clamp_unit((s->high - s->original * frequency / (2 * M_PI)) / (s->high - s->low));
    if (s->type != YARN)
        return s->type == LINEAR || s->type == PROPORTIONAL;
    double first = index_turning(s, size, s->fast), last = index_turning(s, size, s->slow);
    first = fmax(s->truncates ? floor(first) : first, 0);
    last = fmin(s->truncates ? ceil(last) : last, size - 1);
    return clamp_unit((i - first) / (last == first ? 1e-3 : last - first));
}

/* Older files have rope_theta and rope_scaling, and newer ones rope_parameters, to which people add
 * a rope_scaling all the same. It then replaces them whole, their rope_theta too. */
static tw_status read_for_all_blocks(const tw_lm_reader *r, stretch *s) {
    tw_json parameters = tw_lm_key(r->root, "rope_parameters"),
            scaling = tw_lm_key(r->root, "rope_scaling");
    bool is_empty = json_is_object(scaling.value) && !json_object_size(scaling.value);
    TW_TRY(read_stretch(r, scaling.value && !is_empty ? &scaling : &parameters, s));
    tw_json original = tw_lm_key(r->root, "original_max_position_embeddings");
    return tw_json_real(&original, 1, 1e30, &s->original, r->err);
}

/* Gemma has parameters for each kind of block, and a rope_scaling adds to those of full ones. */
static tw_status read_for_kind(const tw_lm_reader *r, bool slides, stretch *s) {
    tw_json parameters = tw_lm_key(r->root, "rope_parameters"),
            scaling = tw_lm_key(r->root, "rope_scaling");
    tw_json kinds[] = {tw_lm_key(&parameters, "full_attention"),
                       tw_lm_key(&parameters, "sliding_attention")};
    TW_TRY(tw_lm_refuse_unread(&parameters, false, r->err));
    TW_TRY(read_stretch(r, &kinds[slides], s));
    return slides ? TW_OK : read_stretch(r, &scaling, s);
}

static tw_status read_settings(tw_lm_reader *r, bool slides, int64_t size, stretch *s) {
    const tw_lm_family *family = r->config->family;
    int64_t given = r->config->positions;
    double positions = (double)(given == TW_LM_ANY_POSITION ? family->positions : given);
    double part = (double)tw_lm_size(r, "rotary_dim", size, size) / (double)size;
    *s = (stretch){
        .theta = tw_lm_real(
            r, slides && family->rotates_by_kind ? "rope_local_base_freq" : "rope_theta", 1e4),
        .original = positions,
        .part = tw_lm_real(r, "partial_rotary_factor", part),
        .low = 1,
        .high = 4,
        .fast = 32,
        .slow = 1,
        .truncates = true};
    TW_TRY(r->status);
    TW_TRY(family->rotates_by_kind ? read_for_kind(r, slides, s) : read_for_all_blocks(r, s));
    s->original = s->type == DYNAMIC ? positions : s->original;
    if (s->factor == 0)
        s->factor = s->type == LONGROPE ? positions / s->original : 1;
    if (s->part > 1 || (s->part < 1 && !family->rotates_part && s->type != PROPORTIONAL))
        return tw_json_fail(r->root, r->err, "a %s cannot have a partial_rotary_factor of %g",
                            family->name, s->part);
    return TW_OK;
}

static double yarn_gain(const stretch *s, double weight) {
    return s->factor > 1 ? 1 + 0.1 * weight * log(s->factor) : 1;
}

static double scale_of(const stretch *s) {
    if (s->type != YARN && s->type != LONGROPE)
        return 1;
    if (s->scale > 0)
        return s->scale;
    if (s->type == LONGROPE)
        return s->factor > 1 ? sqrt(1 + log(s->factor) / log(s->original)) : 1;
    return s->mscale > 0 && s->mscale_all > 0
               ? yarn_gain(s, s->mscale) / yarn_gain(s, s->mscale_all)
               : yarn_gain(s, 1);
}

/* A proportional rotation spans the whole head, and leaves its slowest pairs still. */
static const float *frequencies_of(tw_arena *arena, const stretch *s, int64_t pairs,
                                   const double *divisors) {
    float *frequencies = TW_NEW(arena, float, pairs);
    double size = 2 * (double)pairs;
    int64_t turning = s->type == PROPORTIONAL ? (int64_t)(s->part * size / 2) : pairs;
    for (int i = 0; i < turning; i++) {
        double frequency = pow(s->theta, -2 * i / size), slowed = slowing(s, size, i, frequency);
        frequencies[i] =
            (float)(frequency * (1 - slowed + slowed / s->factor) / (divisors ? divisors[i] : 1));
    }
    return frequencies;
}

static tw_status read_rotation(tw_lm_reader *r, bool slides, int64_t size,
                               tw_lm_rotation *rotation) {
    stretch s;
    TW_TRY(read_settings(r, slides, size, &s));
    int64_t turned = s.type == PROPORTIONAL ? size : (int64_t)(s.part * (double)size + 1e-9);
    int64_t pairs = turned / 2;
    if (turned % 2 || !pairs)
        return tw_json_fail(r->root, r->err, "rotary embeddings need heads of an even size");
    if (s.type == LONGROPE && (s.divisor_counts[0] != pairs || s.divisor_counts[1] != pairs))
        return tw_json_fail(
            r->root, r->err,
            "longrope needs a short_factor and a long_factor of %" PRId64 " numbers", pairs);
    *rotation = (tw_lm_rotation){
        .pairs = pairs,
        .frequencies = frequencies_of(r->arena, &s, pairs, s.divisors[0]),
        .scale = scale_of(&s),
        .latent_gain = s.type == PLAIN ? 1 : pow(yarn_gain(&s, s.mscale_all), 2),
        .original = s.original,
        .growth = s.type == DYNAMIC ? s.factor : 0,
        .far_frequencies =
            s.type == LONGROPE ? frequencies_of(r->arena, &s, pairs, s.divisors[1]) : NULL};
    return TW_OK;
}

void tw_lm_read_rotation(tw_lm_reader *r, bool slides, int64_t size, tw_lm_rotation *rotation) {
    if (r->status == TW_OK)
        r->status = read_rotation(r, slides, size, rotation);
}
