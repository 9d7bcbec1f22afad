#define LEVEL tw_simd_portable
#define LEVEL_NAME "portable"
#define LANES 4
#include "kernels/simd/level.h"
