#define LEVEL tw_simd_avx512
#define VNNI_LEVEL tw_simd_avx512_vnni
#define LEVEL_NAME "avx512"
#define LANES 16
#include "kernels/simd/level.h"
