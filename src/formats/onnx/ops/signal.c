/* A Fourier transform is a product with a constant matrix, which is what a chip is good at. */
#include "formats/onnx/compose.h"

enum { HANN, HAMMING, BLACKMAN };
enum { MAX_TRANSFORM_LENGTH = 8192 };

static tw_id window(tw_site *s) {
    static const double terms[][3] = {[HANN] = {0.5, -0.5, 0},
                                      [HAMMING] = {25.0 / 46, -21.0 / 46, 0},
                                      [BLACKMAN] = {0.42, -0.5, 0.08}};
    int64_t size = tw_site_needed_int(s, s->in[0], "size");
    double period = (double)size - !tw_attr_int(s, "periodic", 1);
    tw_id angle = times(s, cast(s, tw_count_along(s, size, 0, 1), TW_F64), 2 * M_PI / period);
    tw_id sum = TW_NONE;
    for (int k = 0; k < 3; k++)
        sum =
            biased(s, times(s, apply(s, TW_FN_COS, times(s, angle, k)), terms[s->variant][k]), sum);
    return cast(s, sum, tw_attr_dtype(s, "output_datatype", TW_F32));
}

/* `x` is [..., samples, 1 or 2]: real, or real and imaginary. The result is [..., bins, 2]. */
static tw_id transform(tw_site *s, tw_id x, int64_t length, int64_t bins, double sign) {
    if (length < 1 || length > MAX_TRANSFORM_LENGTH)
        tw_refuse(s, "a length of %" PRId64 " is not from 1 to %d", length, MAX_TRANSFORM_LENGTH);
    int64_t parts = size_along(s, x, -1), samples = tw_min(size_along(s, x, -2), length);
    tw_require(s, parts == 1 || parts == 2, "the last dimension must be 1 or 2");
    x = tw_strided(s, x, -2, 0, 1, samples);
    tw_id turns = multiply(s, tw_count_along(s, samples, 0, 4), tw_count_along(s, bins, 2, 4));
    tw_id angle = times(s, cast(s, with_number(s, TW_FN_REM, turns, (double)length), TW_F64),
                        sign * 2 * M_PI / (double)length);
    tw_id cosine = apply(s, TW_FN_COS, angle), sine = apply(s, TW_FN_SIN, angle);
    tw_id matrix = join(s, cosine, sine, 3);
    if (parts == 2)
        matrix = join(s, matrix, join(s, apply(s, TW_FN_NEG, sine), cosine, 3), 1);
    matrix = cast(s, RESHAPE(s, matrix, samples * parts, bins * 2), dtype_of(s, x));
    return tw_split_axis(s, tw_matmul(s->b, tw_merge_axes(s, x, -2), matrix), -1, bins);
}

/* The bins of a one-sided spectrum count twice, except those that are their own mirror image. */
static tw_id real_signal(tw_site *s, tw_id spectrum, int64_t length) {
    int64_t bins = tw_min(size_along(s, spectrum, -2), length / 2 + 1);
    spectrum = tw_strided(s, spectrum, -2, 0, 1, bins);
    tw_id twice = times(s, tw_count_along(s, bins, 0, 2), 2);
    tw_id is_alone =
        with_number(s, TW_FN_EQUAL, with_number(s, TW_FN_REM, twice, (double)length), 0);
    spectrum = choose(s, is_alone, spectrum, times(s, spectrum, 2));
    return tw_strided(s, transform(s, spectrum, length, length, 1), -1, 0, 1, 1);
}

static tw_id fourier(tw_site *s) {
    int64_t named = has_input(s, 2) ? tw_site_needed_int(s, s->in[2], "axis")
                                    : tw_attr_int(s, "axis", s->opset < 20 ? 1 : -2);
    int rank = rank_of(s, s->in[0]), axis = tw_site_axis(s, named, rank);
    tw_require(s, axis < rank - 1, "the last axis holds the parts of each number");
    bool is_inverse = tw_attr_int(s, "inverse", 0), is_one_sided = tw_attr_int(s, "onesided", 0);
    tw_id x = tw_move_axis(s, s->in[0], axis, -2);
    int64_t length = size_along(s, x, -2);
    if (has_input(s, 1))
        length = tw_site_needed_int(s, s->in[1], "dft_length");
    else if (is_inverse && is_one_sided)
        length = 2 * (length - 1);
    tw_id y =
        is_inverse && is_one_sided
            ? real_signal(s, x, length)
            : transform(s, x, length, is_one_sided ? length / 2 + 1 : length, is_inverse ? 1 : -1);
    return tw_move_axis(s, times(s, y, is_inverse ? 1 / (double)length : 1), -2, axis);
}

static tw_id short_time_fourier(tw_site *s) {
    tw_id signal = rank_of(s, s->in[0]) == 2 ? tw_insert_axis(s, s->in[0], 2) : s->in[0];
    int64_t samples = tw_site_ranked(s, signal, 3, "the signal").dims[1];
    int64_t step = tw_site_needed_int(s, s->in[1], "frame_step");
    int64_t length = has_input(s, 3)   ? tw_site_needed_int(s, s->in[3], "frame_length")
                     : has_input(s, 2) ? count_of(s, s->in[2])
                                       : samples;
    tw_require(s, step > 0 && length > 0 && length <= samples, "its frames do not fit the signal");
    tw_id starts = times(s, tw_count_along(s, (samples - length) / step + 1, 0, 2), (double)step);
    tw_id frames = tw_gather(s->b, signal, add(s, starts, tw_count_along(s, length, 1, 2)), 1);
    if (has_input(s, 2))
        frames = multiply(s, frames, tw_lay_along(s, s->in[2], 2, 4));
    return transform(s, frames, length, tw_attr_int(s, "onesided", 1) ? length / 2 + 1 : length,
                     -1);
}

static const char note[] = "A matrix product, of length up to 8192.";

static const tw_onnx_operator rows[] = {
    {"BlackmanWindow", window, .inputs = {1, 1}, .variant = BLACKMAN},
    {"DFT", fourier, .inputs = {1, 3}, .in_f32 = true, .note = note},
    {"HammingWindow", window, .inputs = {1, 1}, .variant = HAMMING},
    {"HannWindow", window, .inputs = {1, 1}, .variant = HANN},
    {"STFT", short_time_fourier, .inputs = {2, 4}, .in_f32 = true, .note = note},
};
TW_ONNX_FAMILY(signal, "Signals", rows);
