// Only data: this file has the build's own flags, and is read before they are known to be safe.
#include "host_features.h"

const struct HostFeature host_features[] = {
#ifdef __SSE4_2__
    {"SSE4_2", x86_cpu_SSE4_2},
#endif
#ifdef __POPCNT__
    {"POPCNT", x86_cpu_POPCNT},
#endif
#ifdef __AVX__
    {"AVX", x86_cpu_AVX},
#endif
#ifdef __AVX2__
    {"AVX2", x86_cpu_AVX2},
#endif
#ifdef __BMI2__
    {"BMI2", x86_cpu_BMI2},
#endif
#ifdef __F16C__
    {"F16C", x86_cpu_F16C},
#endif
#ifdef __FMA__
    {"FMA", x86_cpu_FMA},
#endif
#ifdef __LZCNT__
    {"LZCNT", x86_cpu_LZCNT},
#endif
#ifdef __MOVBE__
    {"MOVBE", x86_cpu_MOVBE},
#endif
#ifdef __GFNI__
    {"GFNI", x86_cpu_GFNI},
#endif
#ifdef __AVXVNNI__
    {"AVX_VNNI", x86_cpu_AVX_VNNI},
#endif
#ifdef __AVX512F__
    {"AVX512F", x86_cpu_AVX512F},
#endif
#ifdef __AVX512BW__
    {"AVX512BW", x86_cpu_AVX512BW},
#endif
#ifdef __AVX512VBMI2__
    {"AVX512_VBMI2", x86_cpu_AVX512_VBMI2},
#endif
#ifdef __AVX512BF16__
    {"AVX512_BF16", x86_cpu_AVX512_BF16},
#endif
#ifdef __AVX512FP16__
    {"AVX512_FP16", x86_cpu_AVX512_FP16},
#endif
    {0}};
