/* The loop axes of a product that can lie along an array's rows and columns. */
#ifndef TW_CHIP_ARRAY_H
#define TW_CHIP_ARRAY_H

#include "chip/chip.h"

/* In the order in which they take cells. A window slides its taps fy and fx over the positions oy
 * and ox; m is whatever else only moves a. */
typedef enum {
    TW_ALONG_FY,
    TW_ALONG_FX,
    TW_ALONG_K,
    TW_ALONG_OY,
    TW_ALONG_OX,
    TW_ALONG_M,
    TW_ALONG_N,
    TW_ALONG_BATCH,
    TW_ALONG_COUNT
} tw_array_axis;

static inline tw_array_operand tw_stationary_operand(const tw_chip *chip) {
    tw_dataflow flow = chip->matrix.dataflow;
    return flow == TW_DATAFLOW_OS   ? TW_OPERAND_C
           : flow == TW_DATAFLOW_IS ? TW_OPERAND_A
                                    : TW_OPERAND_B;
}

/* Whether the array tells a window's axes from a plain product's. */
static inline bool tw_slides_windows(const tw_chip *chip) {
    const unsigned windows =
        1U << TW_ALONG_FY | 1U << TW_ALONG_FX | 1U << TW_ALONG_OY | 1U << TW_ALONG_OX;
    return chip->matrix.dataflow == TW_DATAFLOW_RS ||
           (chip->matrix.along_rows | chip->matrix.along_cols) & windows;
}

#endif
