#include "host/check/difference.h"

#include "base/integer.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CHUNK = 1024 };

/* Attention masks hold such numbers, which narrower formats may round to infinity. */
#define HUGE_MASK 1e30

double tw_rounding_step(tw_dtype format) {
    const tw_dtype_info *info = &tw_dtypes[format];
    if (!info->is_float)
        return 0;
    if (tw_is_packed(format))
        return ldexp(1, info->element == TW_ELEMENT_E4M3 ? -3 : 2 - info->bits);
    double step = 1;
    while (tw_scalar_stored(format, (tw_scalar){.real = 1 + step / 2}).real == 1 + step / 2 &&
           step > 0x1p-52)
        step /= 2;
    return step;
}

static void read_chunk(const tw_tensor *tensor, int64_t first, int64_t count, double *values) {
    tw_dtype dtype = tensor->type.dtype;
    float singles[CHUNK];
    if (dtype == TW_F32) {
        memcpy(singles, (const char *)tensor->data + first * sizeof(float), count * sizeof(float));
        for (int64_t i = 0; i < count; i++)
            values[i] = singles[i];
        return;
    }
    for (int64_t i = 0; i < count; i++)
        values[i] = tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, first + i));
}

static double size_of(double wanted) {
    return fabs(wanted) < HUGE_MASK ? fabs(wanted) : 0;
}

static double distance(double got, double wanted) {
    double gap = fabs(got - wanted);
    if (gap < HUGE_MASK)
        return fabs(wanted) < HUGE_MASK ? gap : 0;
    bool is_mask = fabs(wanted) >= HUGE_MASK && isfinite(wanted) && got / wanted >= 0.5;
    if (got == wanted || (isnan(got) && isnan(wanted)) || is_mask)
        return 0;
    return isfinite(gap) ? gap : INFINITY;
}

/* A walk over both tensors, a chunk at a time. */
typedef struct {
    const tw_tensor *got, *wanted;
    tw_dtype stored;
    int64_t first, count;
    double range; /* of all that is wanted, if `stored` has long blocks */
    double gots[CHUNK], wanteds[CHUNK], errors[CHUNK];
} walk;

static double largest_between(const tw_tensor *tensor, int64_t first, int64_t end) {
    double largest = 0, values[CHUNK];
    end = tw_min(end, tw_elements(&tensor->type));
    for (first = tw_max(first, 0); first < end; first += CHUNK) {
        int64_t count = tw_min(CHUNK, end - first);
        read_chunk(tensor, first, count, values);
        for (int64_t i = 0; i < count; i++)
            largest = size_of(values[i]) > largest ? size_of(values[i]) : largest;
    }
    return largest;
}

/* A block may start anywhere in a row, so it lies within one length of an element. */
static void forgive_blocks(walk *w) {
    int64_t block = tw_dtypes[w->stored].block, piece = block ? block : CHUNK;
    double step = tw_rounding_step(w->stored);
    if (!block && w->first == 0)
        w->range = largest_between(w->wanted, 0, INT64_MAX);
    for (int64_t at = 0; at < w->count; at += piece) {
        int64_t place = w->first + at;
        double largest =
            block ? largest_between(w->wanted, place - block, place + 2 * block) : w->range;
        for (int64_t i = at; i < tw_min(at + piece, w->count); i++)
            w->errors[i] = fmax(w->errors[i] - step * largest, 0);
    }
}

static void forgive_storage(walk *w) {
    for (int64_t i = 0; i < w->count; i++) {
        if (w->errors[i] == 0 || isinf(w->errors[i]))
            continue;
        double rounded = tw_scalar_stored(w->stored, (tw_scalar){.real = w->wanteds[i]}).real;
        w->errors[i] = fmax(w->errors[i] - fabs(rounded - w->wanteds[i]), 0);
    }
}

static bool next_chunk(walk *w) {
    w->first += w->count;
    w->count = tw_min(CHUNK, tw_elements(&w->wanted->type) - w->first);
    if (w->count == 0)
        return false;
    read_chunk(w->got, w->first, w->count, w->gots);
    read_chunk(w->wanted, w->first, w->count, w->wanteds);
    for (int64_t i = 0; i < w->count; i++)
        w->errors[i] = distance(w->gots[i], w->wanteds[i]);
    if (!tw_dtypes[w->stored].is_float || w->stored == TW_F64 || w->stored == w->wanted->type.dtype)
        return true;
    (tw_is_packed(w->stored) ? forgive_blocks : forgive_storage)(w);
    return true;
}

tw_difference tw_measure_difference(const tw_tensor *got, const tw_tensor *wanted,
                                    tw_dtype stored) {
    double error = 0, range = 0, noise = 0, signal = 0;
    for (walk w = {.got = got, .wanted = wanted, .stored = stored}; next_chunk(&w);)
        for (int64_t i = 0; i < w.count; i++) {
            double size = size_of(w.wanteds[i]);
            error = w.errors[i] > error ? w.errors[i] : error;
            range = size > range ? size : range;
            noise += w.errors[i] * w.errors[i];
            signal += size * size;
        }
    return (tw_difference){error, range, error / (range > 0 ? range : 1),
                           sqrt(noise / (signal > 0 ? signal : 1))};
}

typedef struct {
    int64_t count, low[TW_MAX_RANK], high[TW_MAX_RANK], worst[TW_MAX_RANK];
    double error, got, wanted;             /* of the worst */
    double products, squares, got_squares; /* for the factor that fits them best */
} wrong_elements;

static void note_wrong(wrong_elements *wrong, const walk *w, int64_t i) {
    const tw_type *type = &w->wanted->type;
    bool is_worst = w->errors[i] > wrong->error;
    int64_t rest = w->first + i;
    for (int axis = type->rank - 1; axis >= 0; rest /= type->dims[axis--]) {
        int64_t place = rest % type->dims[axis];
        wrong->low[axis] = wrong->count ? tw_min(wrong->low[axis], place) : place;
        wrong->high[axis] = tw_max(wrong->high[axis], place);
        wrong->worst[axis] = is_worst ? place : wrong->worst[axis];
    }
    if (is_worst) {
        wrong->error = w->errors[i];
        wrong->got = w->gots[i];
        wrong->wanted = w->wanteds[i];
    }
    wrong->count++;
    wrong->products += w->gots[i] * w->wanteds[i];
    wrong->squares += w->wanteds[i] * w->wanteds[i];
    wrong->got_squares += w->gots[i] * w->gots[i];
}

static void print_cause(tw_text *text, const wrong_elements *wrong, const tw_type *type) {
    double factor = wrong->products / wrong->squares, box = 1;
    double noise = wrong->got_squares - 2 * wrong->products + wrong->squares;
    for (int axis = 0; axis < type->rank; axis++)
        box *= (double)(wrong->high[axis] - wrong->low[axis] + 1);
    if (isinf(wrong->error)) {
        tw_print(text, "Look for an overflow of its type, or memory that nothing wrote");
    } else if (wrong->count > 2 && wrong->got_squares - factor * wrong->products < noise / 4) {
        tw_print(text, "They are about %.4g times what they should be: look at its factors",
                 factor);
    } else if (box <= (double)tw_elements(type) / 2) {
        for (int axis = 0; axis < type->rank; axis++)
            tw_print(text, "%s%" PRId64 ":%" PRId64, axis ? ", " : "All lie in [", wrong->low[axis],
                     wrong->high[axis] + 1);
        tw_print(text, "]: look at that block's addresses and bounds");
    } else {
        tw_print(text, "Look at its strides and its formula");
    }
}

const char *tw_describe_difference(tw_arena *arena, const tw_tensor *got, const tw_tensor *wanted,
                                   tw_dtype stored, double allowed) {
    wrong_elements wrong = {0};
    for (walk w = {.got = got, .wanted = wanted, .stored = stored}; next_chunk(&w);)
        for (int64_t i = 0; i < w.count; i++)
            if (w.errors[i] > allowed)
                note_wrong(&wrong, &w, i);
    tw_text text = {.arena = arena};
    tw_print(&text, "%" PRId64 " of %" PRId64 " elements differ, most at [", wrong.count,
             tw_elements(&wanted->type));
    for (int axis = 0; axis < wanted->type.rank; axis++)
        tw_print(&text, "%s%" PRId64, axis ? ", " : "", wrong.worst[axis]);
    tw_print(&text, "], which is %.6g and should be %.6g. ", wrong.got, wrong.wanted);
    print_cause(&text, &wrong, &wanted->type);
    return text.bytes;
}
