/* The AVX-512 level's vector width on any processor, so that its logic is tested everywhere. */
#include "kernels/samples.h"

#define LEVEL sample_wide_level
#define LEVEL_NAME "wide"
#define LANES 16
#include "kernels/simd/level.h"
