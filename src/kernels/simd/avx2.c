#define LEVEL tw_simd_avx2
#define VNNI_LEVEL tw_simd_avx2_vnni
#define LEVEL_NAME "avx2"
#define LANES 8
#include "kernels/simd/level.h"
