#include "fuzz/fuzz.h"
#include "snn/nir/series.h"

#include <math.h>

enum { SIZE = 3, STEPS = 8 };

static tw_status read_steps(tw_arena *arena, const char *path, int steps, tw_error *err) {
    tw_tensor series;
    TW_TRY(tw_nir_read_series(arena, path, SIZE, steps, &series, err));
    if (series.type.rank != 2 || series.type.dims[1] != SIZE)
        return tw_fail(err, TW_INTERNAL, "the series has the wrong shape");
    for (int64_t i = 0; series.type.dtype == TW_F64 && i < tw_elements(&series.type); i++)
        if (!isfinite(((const double *)series.data)[i]))
            return tw_fail(err, TW_INTERNAL, "a value is not finite");
    return TW_OK;
}

/* With the steps left open, and given. */
static tw_status read_series(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    TW_TRY(read_steps(arena, input->path, 0, err));
    return read_steps(arena, input->path, STEPS, err);
}

const tw_fuzz_target tw_fuzz_nir_series = {"input.csv", read_series};
