/* Small helpers for code that compiles as C11 and as CUDA C++. */
#ifndef HLM_BASE_COMMON_H
#define HLM_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__CUDACC__)
#define HLM_INLINE static __host__ __device__ __forceinline__
#else
#define HLM_INLINE static inline __attribute__((always_inline))
#endif

/* For loops whose bounds are constants after inlining, so that arrays stay in registers. */
#if defined(HLM_NO_UNROLL) || defined(__SANITIZE_ADDRESS__) /* where compile time matters more */
#define HLM_UNROLL
#elif defined(__CUDA_ARCH__) || defined(__clang__)
#define HLM_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define HLM_UNROLL
#else
#define HLM_UNROLL _Pragma("GCC unroll 32")
#endif

#define HLM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HLM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HLM_CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define HLM_ROUND_UP(a, b) (HLM_CEIL_DIV(a, b) * (b))
/* The entries in a triangle of order n. */
#define HLM_TRIANGLE(n) ((n) * ((n) + 1) / 2)
#define HLM_COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

#define HLM_PASTE_(a, b) a##b
#define HLM_PASTE(a, b) HLM_PASTE_(a, b)

/* Marks an absent index. */
enum { HLM_NONE = -1 };

#endif
