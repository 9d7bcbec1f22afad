#include "tensor/blocks.h"

#include "base/integer.h"
#include "tensor/narrow.h"

#include <float.h>

/* The quantiles of Dettmers et al.'s QLoRA, as bitsandbytes has them. */
const float tw_nf4_values[16] = {-1.0F,        -0.6961928F,  -0.52507305F,  -0.39491749F,
                                 -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
                                 0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
                                 0.44070983F,  0.562617F,    0.72295684F,   1.0F};

static float largest_element(const tw_dtype_info *format) {
    static const float largest[] = {
        [TW_ELEMENT_NF4] = 1, [TW_ELEMENT_E2M1] = 6, [TW_ELEMENT_E4M3] = 448};
    return format->element == TW_ELEMENT_INTEGER ? (float)((1 << (format->bits - 1)) - 1)
                                                 : largest[format->element];
}

/* `x` is within the element's range. */
static float nearest_element(tw_element element, float x) {
    if (element == TW_ELEMENT_INTEGER)
        return rintf(x);
    if (element == TW_ELEMENT_E4M3)
        return tw_from_fp8(tw_to_fp8(x));
    if (element == TW_ELEMENT_E2M1)
        return copysignf(tw_widen_magnitude(tw_narrow_magnitude(fabsf(x), 1, 1), 1, 1), x);
    int code = 0;
    while (code < 15 && x > (tw_nf4_values[code] + tw_nf4_values[code + 1]) / 2)
        code++;
    return tw_nf4_values[code];
}

/* The stored scale by which `steps` units reach `size`. */
static float scale_for(tw_scale scale, float size, float steps) {
    int exponent;
    switch (scale) {
    case TW_SCALE_EXPONENT:
    case TW_SCALE_E8M0: /* The two share their leading bit, so the largest values may saturate. */
        return ldexpf(1, (int)tw_max(ilogbf(fmaxf(size, FLT_MIN)) - ilogbf(steps), -127));
    case TW_SCALE_E4M3: { /* The tensor's own scale is a power of two that keeps these in range. */
        float fraction = frexpf(size / steps, &exponent);
        return ldexpf(rintf(fraction * 16), exponent - 4);
    }
    case TW_SCALE_F16:
        return tw_from_f16(tw_to_f16(fminf(size / steps, 65504)));
    default:
        return size / steps;
    }
}

void tw_round_block(tw_dtype format, float *values, int64_t stride, int64_t count) {
    const tw_dtype_info *info = &tw_dtypes[format];
    float low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        float x = values[i * stride];
        low = x < low && isfinite(x) ? x : low;
        high = x > high && isfinite(x) ? x : high;
    }
    float most = largest_element(info), least = -most;
    float scale = info->has_zero ? scale_for(info->scale, high - low, 2 * most + 1)
                                 : scale_for(info->scale, fmaxf(high, -low), most);
    if (info->has_zero && scale > 0) {
        least = fmaxf(rintf(low / scale), -2 * most - 1);
        most = least + 2 * most + 1;
    }
    for (int64_t i = 0; i < count; i++) {
        float *x = &values[i * stride], steps = scale > 0 ? *x / scale : 0;
        steps = steps < least ? least : steps > most ? most : steps;
        *x = isnan(*x) ? *x : nearest_element(info->element, steps) * scale;
    }
}

void tw_round_tensor(tw_dtype format, float *values, int64_t count, tw_block_lines lines) {
    if (lines.length == 1)
        return;
    int64_t stride = lines.stride ? lines.stride : 1, length = lines.length ? lines.length : count;
    int64_t block = tw_dtypes[format].block ? tw_dtypes[format].block : length;
    for (int64_t sheet = 0; sheet < count; sheet = tw_add_sat(sheet, tw_mul_sat(stride, length))) {
        int64_t rows = tw_min(length, tw_ceil_div(count - sheet, stride));
        for (int64_t row = 0; row < rows; row += block) {
            int64_t start = sheet + row * stride;
            for (int64_t first = start; first < tw_min(start + stride, count); first++)
                tw_round_block(
                    format, values + first, stride,
                    tw_min(tw_min(block, rows - row), tw_ceil_div(count - first, stride)));
        }
    }
}
