/* The frequencies of rotary embeddings, with the ways in which models stretch them. */
#include "models/language/config.h"

#include "base/list.h"

#include <math.h>

enum { PLAIN, LINEAR, LLAMA3, YARN, DYNAMIC };

typedef struct {
    int type;
    double theta, factor, original;
    double low, high;  /* llama3: the turns in the original context between which it blends */
    double fast, slow; /* the same for YaRN */
    bool truncates;    /* YaRN blends between whole indices */
    double scale;
} stretch;

static tw_status refuse_partial(const tw_json *object, tw_error *err) {
    tw_json key = tw_lm_key(object, "partial_rotary_factor");
    if (key.value && json_number_value(key.value) != 1)
        return tw_json_fail(&key, err, "rotating only a part of each head is not modelled");
    return TW_OK;
}

static tw_status read_stretch(const tw_json *rope, stretch *s, tw_error *err) {
    static const char *const types[] = {"default", "linear", "llama3", "yarn", "dynamic"};
    const struct {
        const char *key;
        double *value;
    } reals[] = {
        {"rope_theta", &s->theta},       {"factor", &s->factor},
        {"low_freq_factor", &s->low},    {"high_freq_factor", &s->high},
        {"beta_fast", &s->fast},         {"beta_slow", &s->slow},
        {"attention_factor", &s->scale}, {"original_max_position_embeddings", &s->original}};
    if (!rope->value)
        return TW_OK;
    if (!json_is_object(rope->value))
        return tw_json_fail(rope, err, "must be an object, with a rope_type and its settings");
    tw_json type = tw_lm_either(rope, "rope_type", "type");
    tw_json factor = tw_lm_key(rope, "factor");
    TW_TRY(tw_json_choice(&type, types, TW_LENGTH(types), &s->type, err));
    if (factor.value ? !type.value : type.value && s->type != PLAIN)
        return tw_json_fail(factor.value ? &type : &factor, err, "is missing");
    for (int i = 0; i < TW_LENGTH(reals); i++) {
        tw_json key = tw_lm_key(rope, reals[i].key);
        TW_TRY(tw_json_real(&key, 1e-6, 1e30, reals[i].value, err));
    }
    tw_json truncates = tw_lm_key(rope, "truncate");
    TW_TRY(tw_json_flag(&truncates, &s->truncates, err));
    TW_TRY(refuse_partial(rope, err));
    return tw_lm_refuse_unread(rope, err);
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
    if (s->type == LLAMA3)
        return clamp_unit((s->high - s->original * frequency / (2 * M_PI)) / (s->high - s->low));
    if (s->type != YARN)
        return s->type == LINEAR;
    double first = index_turning(s, size, s->fast), last = index_turning(s, size, s->slow);
    first = fmax(s->truncates ? floor(first) : first, 0);
    last = fmin(s->truncates ? ceil(last) : last, size - 1);
    return clamp_unit((i - first) / (last == first ? 1e-3 : last - first));
}

/* Older files have rope_theta and rope_scaling, and newer ones rope_parameters, to which people add
 * a rope_scaling all the same. It then replaces them whole, their rope_theta too. */
static tw_status read_for_all_blocks(const tw_json *root, stretch *s, tw_error *err) {
    tw_json parameters = tw_lm_key(root, "rope_parameters"),
            scaling = tw_lm_key(root, "rope_scaling");
    bool is_empty = json_is_object(scaling.value) && !json_object_size(scaling.value);
    TW_TRY(read_stretch(scaling.value && !is_empty ? &scaling : &parameters, s, err));
    tw_json original = tw_lm_key(root, "original_max_position_embeddings");
    return tw_json_real(&original, 1, 1e30, &s->original, err);
}

/* Gemma 3 has parameters for each kind of block, and a rope_scaling adds to those of full ones. */
static tw_status read_for_kind(const tw_json *root, bool slides, stretch *s, tw_error *err) {
    tw_json parameters = tw_lm_key(root, "rope_parameters"),
            scaling = tw_lm_key(root, "rope_scaling");
    tw_json kinds[] = {tw_lm_key(&parameters, "full_attention"),
                       tw_lm_key(&parameters, "sliding_attention")};
    TW_TRY(tw_lm_refuse_unread(&parameters, err));
    TW_TRY(read_stretch(&kinds[slides], s, err));
    return slides ? TW_OK : read_stretch(&scaling, s, err);
}

static tw_status read_settings(const tw_json *root, const tw_lm_config *config, bool slides,
                               stretch *s, tw_error *err) {
    const tw_lm_family *family = config->family;
    bool is_local = slides && family->local_theta > 0;
    double positions =
        (double)(config->positions == TW_LM_ANY_POSITION ? family->positions : config->positions);
    *s = (stretch){.theta = is_local ? family->local_theta : family->theta,
                   .factor = 1,
                   .original = positions,
                   .low = 1,
                   .high = 4,
                   .fast = 32,
                   .slow = 1,
                   .truncates = true};
    tw_json theta = tw_lm_key(root, is_local ? "rope_local_base_freq" : "rope_theta");
    TW_TRY(tw_json_real(&theta, 1e-6, 1e30, &s->theta, err));
    TW_TRY(refuse_partial(root, err));
    TW_TRY(family->local_theta > 0 ? read_for_kind(root, slides, s, err)
                                   : read_for_all_blocks(root, s, err));
    s->original = s->type == DYNAMIC ? positions : s->original;
    return TW_OK;
}

tw_status tw_lm_read_rotation(tw_arena *arena, const tw_json *root, const tw_lm_config *config,
                              bool slides, tw_lm_rotation *rotation, tw_error *err) {
    stretch s;
    TW_TRY(read_settings(root, config, slides, &s, err));
    double size = (double)config->head_size;
    float *frequencies = TW_NEW(arena, float, config->head_size / 2);
    for (int i = 0; i < config->head_size / 2; i++) {
        double frequency = pow(s.theta, -2 * i / size), slowed = slowing(&s, size, i, frequency);
        frequencies[i] = (float)(frequency * (1 - slowed + slowed / s.factor));
    }
    double usual = s.type == YARN && s.factor > 1 ? 1 + 0.1 * log(s.factor) : 1;
    *rotation = (tw_lm_rotation){frequencies, s.type == YARN && s.scale > 0 ? s.scale : usual,
                                 s.type == DYNAMIC ? s.factor : 0, s.original};
    return TW_OK;
}
