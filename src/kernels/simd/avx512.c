#define LEVEL tw_simd_avx512
#define LEVEL_NAME "avx512"
#define LANES 16
#include "kernels/simd/level.h"
