/* SCALE-Sim's configuration files of v1 to v3. */
#ifndef TW_COMPAT_SCALESIM_CONFIG_H
#define TW_COMPAT_SCALESIM_CONFIG_H

#include "base/list.h"
#include "chip/chip.h"

typedef enum { TW_SS_IFMAP, TW_SS_FILTER, TW_SS_OFMAP, TW_SS_OPERANDS } tw_ss_operand;
typedef enum { TW_SS_ELLPACK, TW_SS_CSR, TW_SS_CSC } tw_ss_sparse_format;

extern const char *const tw_ss_dataflows[3];
extern const char *const tw_ss_sparse_formats[3];

typedef struct {
    int64_t words;  /* both halves of the double buffer */
    int64_t offset; /* added to addresses in traces */
    int64_t width;  /* words per cycle to or from DRAM */
} tw_ss_buffer;

typedef struct {
    const char *run_name;
    const char *topology; /* NULL unless the file names one */
    int64_t rows, cols;
    tw_dataflow dataflow;
    tw_ss_buffer buffers[TW_SS_OPERANDS];
    bool user_bandwidth;    /* USER, not CALC */
    const char *bandwidths; /* the list, as the summary prints it */
    bool sparse;
    tw_ss_sparse_format sparse_format;
    int64_t row_wise_block, seed; /* the block is 0 without OptimizedMapping */
} tw_ss_config;

/* A chip takes only the array, the memories, their widths and whether it is sparse. What
 * SCALE-Sim's own reports would need besides is then neither read nor refused. */
typedef enum { TW_SS_FOR_REPORTS, TW_SS_FOR_CHIP } tw_ss_use;

/* Adds to `notes` whatever it assumes or ignores. */
tw_status tw_ss_read_config(tw_arena *arena, const char *path, tw_ss_use use, tw_ss_config *config,
                            tw_strings *notes, tw_error *err);

#endif
