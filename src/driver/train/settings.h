/* The options of `train`. */
#ifndef TW_DRIVER_TRAIN_SETTINGS_H
#define TW_DRIVER_TRAIN_SETTINGS_H

#include "driver/request.h"
#include "train/optimiser.h"

typedef struct {
    tw_optimiser optimiser;
    bool anneals; /* the rate follows half a cosine down to 0 */
    bool shuffles;
    int64_t epochs, batch, seed;
    int64_t checkpoint_every; /* steps; 0 for only at the end of each epoch */
    const char *out, *checkpoint;
    bool resumes, restarts;
} tw_train_settings;

extern const tw_option tw_train_options[];

tw_status tw_read_train_settings(const tw_request *request, tw_train_settings *settings,
                                 tw_error *err);

#endif
