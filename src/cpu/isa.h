/* Each file in cpu/simd is compiled once per instruction set, and exports a table under its name.
 */
#ifndef HLM_CPU_ISA_H
#define HLM_CPU_ISA_H

#include "base/options.h"
#include "built_isas.h" /* HLM_EACH_ISA calls visit(enumerator, suffix, ...) for each that is built */

/* Names a table of the instruction set that is being compiled. */
#define HLM_FOR_ISA(name) HLM_PASTE(HLM_PASTE(name, _), HLM_ISA)

#define HLM_DECLARE_FOR_ISA(isa, suffix, type, name) extern const type HLM_PASTE(name, suffix);
#define HLM_POINT_FOR_ISA(isa, suffix, name) [isa] = &HLM_PASTE(name, suffix),

/* Defines `table`, which leads from an hlm_isa to that set's own `name`. */
#define HLM_ISA_TABLE(type, table, name)                                                           \
    HLM_EACH_ISA(HLM_DECLARE_FOR_ISA, type, name)                                                  \
    static const type *const table[HLM_ISA_NEON + 1] = {HLM_EACH_ISA(HLM_POINT_FOR_ISA, name)}

/* GCC would otherwise load a vector again for each product, and be bound by loads. */
#if defined(__AVX2__)
#define HLM_KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#else
#define HLM_KEEP_IN_REGISTER(x) ((void)(x))
#endif

/* Calls function(n, ...) with n as a constant, so that each size gets its own unrolled code. */
#define HLM_WITH_CONSTANT_TO_3(n, function, ...)                                                   \
    ((n) >= 3   ? function(3, __VA_ARGS__)                                                         \
     : (n) == 2 ? function(2, __VA_ARGS__)                                                         \
                : function(1, __VA_ARGS__))
#define HLM_WITH_CONSTANT_TO_4(n, function, ...)                                                   \
    ((n) >= 4 ? function(4, __VA_ARGS__) : HLM_WITH_CONSTANT_TO_3(n, function, __VA_ARGS__))

/* The set that was asked for, or for HLM_ISA_AUTO the best that this processor has. */
hlm_status hlm_choose_isa(hlm_isa wanted, hlm_isa *chosen, hlm_error *error);

#endif
