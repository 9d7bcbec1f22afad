#include "kernels/steps.h"

#include "kernels/plane.h"
#include "kernels/wide.h"

#include <math.h>
#include <string.h>

static tw_scalar element(const tw_plane *plane, int64_t row, int64_t column) {
    return tw_load_scalar(plane->dtype, plane->data, row * plane->pitch + column * plane->step);
}

static void set_element(const tw_plane *plane, int64_t row, int64_t column, tw_scalar value) {
    tw_store_scalar(plane->dtype, plane->data, row * plane->pitch + column * plane->step, value);
}

static void map_elements(tw_fn fn, tw_dtype operand, tw_dtype result, tw_plane_size area,
                         const tw_plane *to, const tw_plane *args) {
    for (int64_t r = 0; r < area.rows; r++) {
        for (int64_t c = 0; c < area.columns; c++) {
            tw_scalar values[3];
            for (int i = 0; i < tw_fns[fn].arity; i++)
                values[i] = element(&args[i], r, c);
            set_element(to, r, c, tw_fn_apply(fn, operand, result, values));
        }
    }
}

/* Runs a kernel over one long row where the planes allow it. */
static void run_kernel(tw_map_kernel *kernel, int arity, tw_plane_size area, const tw_plane *to,
                       const tw_plane *args) {
    tw_plane flat[3];
    bool dense = area.rows > 1 && to->pitch == area.columns;
    for (int i = 0; dense && i < arity; i++) {
        flat[i] = args[i];
        flat[i].step = args[i].pitch != 0;
        dense = args[i].pitch ? args[i].pitch == area.columns && (args[i].step || area.columns == 1)
                              : !args[i].step || area.columns == 1;
    }
    if (dense)
        kernel((tw_plane_size){1, area.rows * area.columns}, &(tw_plane){to->data, to->dtype, 0, 1},
               flat);
    else
        kernel(area, to, args);
}

static tw_map_kernel *kernel_for(const tw_simd *simd, tw_fn fn, tw_dtype operand) {
    if (!tw_fits_word(operand))
        return tw_wide_map(fn, operand);
    return tw_dtypes[operand].is_float ? simd->float_maps[fn] : simd->integer_maps[fn];
}

/* Whether an int32 kernel can give a value outside a narrower type. */
static bool needs_wrapping(tw_fn fn, tw_dtype dtype) {
    return !tw_dtypes[dtype].is_float && tw_dtypes[dtype].size < 4 && fn < TW_FN_MAX;
}

/* Squares and cubes, which normalisation and GELU spell as powers. */
static bool map_small_power(const tw_simd *simd, tw_plane_size area, const tw_plane *to,
                            const tw_plane *args) {
    if (args[1].dtype != TW_F32 || args[1].pitch || args[1].step)
        return false;
    double exponent = element(&args[1], 0, 0).real;
    if (exponent != 2 && (exponent != 3 || to->data == args[0].data))
        return false;
    run_kernel(simd->float_maps[TW_FN_MUL], 2, area, to, (tw_plane[]){args[0], args[0]});
    if (exponent == 3)
        run_kernel(simd->float_maps[TW_FN_MUL], 2, area, to, (tw_plane[]){*to, args[0]});
    return true;
}

void tw_map_block(const tw_simd *simd, const tw_step *step, tw_dtype operand, tw_plane_size area,
                  const tw_plane *to, const tw_plane *args) {
    tw_fn fn = step->fn;
    tw_map_kernel *kernel = kernel_for(simd, fn, operand);
    if (fn == TW_FN_CAST) {
        tw_copy_plane(simd, area, *to, step->dtype, args[0]);
    } else if (fn == TW_FN_NOT && operand == TW_BOOL) {
        tw_plane zero = {&(int32_t){0}, TW_I32, 0, 0};
        run_kernel(simd->integer_maps[TW_FN_EQUAL], 2, area, to, (tw_plane[]){args[0], zero});
    } else if (kernel) {
        run_kernel(kernel, tw_fns[fn].arity, area, to, args);
        if (needs_wrapping(fn, step->dtype))
            tw_copy_plane(simd, area, *to, step->dtype, *to);
    } else if (fn != TW_FN_POW || !map_small_power(simd, area, to, args)) {
        map_elements(fn, operand, step->dtype, area, to, args);
    }
}

void tw_running_start(const tw_simd *simd, const tw_running *running, tw_plane_size area) {
    int64_t start = 0;
    const tw_plane *total = &running->total;
    area = tw_distinct_area(area, total);
    if (tw_reductions[running->reduction].gives_index)
        tw_copy_plane(simd, area, running->index, TW_I64, (tw_plane){&start, TW_I64, 0, 0});
    tw_dtype widest = tw_dtypes[running->dtype].is_float ? total->dtype : running->dtype;
    tw_store_scalar(total->dtype, &start, 0, tw_reduction_identity(running->reduction, widest));
    tw_copy_plane(simd, area, *total, total->dtype, (tw_plane){&start, total->dtype, 0, 0});
}

void tw_reduce_block(const tw_simd *simd, const tw_running *running, tw_plane_size area,
                     const tw_plane *values) {
    tw_fn fn = tw_reductions[running->reduction].combine;
    const tw_plane *total = &running->total, args[] = {*values, *total};
    bool alike = values->dtype == total->dtype;
    if (alike && (total->step || area.columns == 1 || !tw_fits_word(total->dtype)))
        tw_map_block(simd, &(tw_step){.fn = fn, .dtype = running->dtype}, running->dtype, area,
                     total, args);
    else if (alike && values->dtype == TW_F32 && values->step)
        simd->folds[fn](area, total, values);
    else
        map_elements(fn, running->dtype, running->dtype, area, total, args);
}

/* The first NaN wins, as it does in the maximum and the minimum themselves. */
static void locate_floats(const tw_running *running, tw_plane_size area, int64_t place,
                          const tw_plane *values) {
    float sign = running->reduction == TW_REDUCE_ARGMAX ? 1 : -1;
    for (int64_t r = 0; r < area.rows; r++) {
        float *total = tw_plane_element(&running->total, r, 0), best = sign * *total;
        int64_t *index = tw_plane_element(&running->index, r, 0);
        const char *row = tw_plane_element(values, r, 0);
        for (int64_t c = 0; c < area.columns && !isnan(best); c++) {
            float x;
            memcpy(&x, row + c * values->step * sizeof x, sizeof x);
            if (!(sign * x <= best)) {
                best = sign * x;
                *index = place + c;
            }
        }
        *total = sign * best;
    }
}

static bool replaces(const tw_running *running, tw_scalar x, tw_scalar best) {
    if (tw_dtypes[running->dtype].is_float && (isnan(x.real) || isnan(best.real)))
        return !isnan(best.real);
    bool largest = running->reduction == TW_REDUCE_ARGMAX;
    tw_scalar order[] = {largest ? best : x, largest ? x : best};
    return tw_fn_apply(TW_FN_LESS, running->dtype, TW_BOOL, order).integer;
}

void tw_locate_block(const tw_running *running, tw_plane_size area, int64_t place,
                     const tw_plane *values) {
    if (values->dtype == TW_F32) {
        locate_floats(running, area, place, values);
        return;
    }
    for (int64_t r = 0; r < area.rows; r++) {
        for (int64_t c = 0; c < area.columns; c++) {
            tw_scalar x = element(values, r, c);
            if (replaces(running, x, element(&running->total, r, 0))) {
                set_element(&running->total, r, 0, x);
                set_element(&running->index, r, 0, (tw_scalar){.integer = place + c});
            }
        }
    }
}

void tw_scan_block(const tw_running *running, tw_plane_size area, const tw_plane *to,
                   const tw_plane *values) {
    tw_fn fn = tw_reductions[running->reduction].combine;
    for (int64_t r = 0; r < area.rows; r++) {
        tw_scalar total = element(&running->total, r, 0);
        for (int64_t c = 0; c < area.columns; c++) {
            total = tw_fn_apply(fn, running->dtype, running->dtype,
                                (tw_scalar[]){element(values, r, c), total});
            set_element(to, r, c, total);
        }
        set_element(&running->total, r, 0, total);
    }
}
