/* The elementwise functions and the reductions: one table each for the graph, the tile program and
 * the kernels. */
#ifndef TW_KERNELS_FUNCTIONS_H
#define TW_KERNELS_FUNCTIONS_H

#include "tensor/dtype.h"

typedef enum {
    /* One operand. */
    TW_FN_CAST, /* to the result's type; float to integer truncates and saturates */
    TW_FN_NEG,
    TW_FN_ABS,
    TW_FN_SIGN,
    TW_FN_NOT, /* logical for bool, bitwise for integers, as are AND, OR and XOR */
    TW_FN_FLOOR,
    TW_FN_CEIL,
    TW_FN_ROUND, /* to even */
    TW_FN_SQRT,
    TW_FN_EXP,
    TW_FN_EXPM1,
    TW_FN_LOG,
    TW_FN_LOG1P,
    TW_FN_TANH,
    TW_FN_SIGMOID,
    TW_FN_ERF,
    TW_FN_SIN,
    TW_FN_COS,
    TW_FN_TAN,
    TW_FN_ASIN,
    TW_FN_ACOS,
    TW_FN_ATAN,
    TW_FN_SINH,
    TW_FN_COSH,
    TW_FN_ASINH,
    TW_FN_ACOSH,
    TW_FN_ATANH,
    /* Two operands of one type. */
    TW_FN_ADD,
    TW_FN_SUB,
    TW_FN_MUL,
    TW_FN_DIV, /* integers truncate, and dividing one by zero gives 0 */
    TW_FN_REM, /* the sign of the dividend */
    TW_FN_POW,
    TW_FN_MAX, /* NaN propagates, as in MIN */
    TW_FN_MIN,
    TW_FN_AND,
    TW_FN_OR,
    TW_FN_XOR,
    TW_FN_SHIFT_LEFT,
    TW_FN_SHIFT_RIGHT,
    TW_FN_EQUAL, /* these three give bool */
    TW_FN_LESS,
    TW_FN_LESS_EQUAL,
    /* bool, then two of one type. */
    TW_FN_SELECT,
    TW_FN_COUNT
} tw_fn;

/* What a function asks of a chip's vector unit. */
typedef enum { TW_EFFORT_SIMPLE, TW_EFFORT_DIVIDE, TW_EFFORT_TRANSCENDENTAL } tw_effort;

typedef struct {
    const char *name; /* "add", "less_equal" */
    int arity;
    bool floats_only, integers_only, gives_bool;
    tw_effort effort;
} tw_fn_info;

extern const tw_fn_info tw_fns[TW_FN_COUNT];

/* The definition of each function, one element at a time. `operand` is the last operand's type. */
tw_scalar tw_fn_apply(tw_fn fn, tw_dtype operand, tw_dtype result, const tw_scalar *args);

typedef enum {
    TW_REDUCE_SUM,
    TW_REDUCE_PRODUCT,
    TW_REDUCE_MAX,
    TW_REDUCE_MIN,
    TW_REDUCE_ARGMAX, /* int64: the first such place, counted row-major over the reduced axes */
    TW_REDUCE_ARGMIN,
    TW_REDUCE_COUNT
} tw_reduction;

typedef struct {
    const char *name;
    tw_fn combine;
    bool gives_index;
} tw_reduction_info;

extern const tw_reduction_info tw_reductions[TW_REDUCE_COUNT];

tw_scalar tw_reduction_identity(tw_reduction reduction, tw_dtype dtype);

#endif
