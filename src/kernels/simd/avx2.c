#define LEVEL tw_simd_avx2
#define LEVEL_NAME "avx2"
#define LANES 8
#include "kernels/simd/level.h"
