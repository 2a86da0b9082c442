/* The dense solvers' programs, for teams of one thread. */
#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/isa.h"
#include "cpu/queue.h"

#define HLM_TEAM static inline
#define hlm_member() 0
#define hlm_members() 1
#define hlm_meet() ((void)0)
#define hlm_best(candidate) (candidate)
#define hlm_post(progress, value) __atomic_store_n((progress), (value), __ATOMIC_RELEASE)
#define hlm_watch(progress, turns) (hlm_pause(turns), __atomic_load_n((progress), __ATOMIC_ACQUIRE))

#include "math/givens.h"
#include "math/ldlt.h"

#define TASK(name)                                                                                 \
    static void name##_task(void *dense, int32_t task, int32_t thread) {                           \
        const hlm_dense own = *(const hlm_dense *)dense;                                           \
        hlm_##name(&own, task, thread);                                                            \
    }
HLM_DENSE_PROGRAMS(TASK, TASK, TASK)

#define ROW(name) name##_task,
const hlm_dense_tasks HLM_FOR_ISA(HLM_R(hlm_dense_tasks)) = {{HLM_DENSE_PROGRAMS(ROW, ROW, ROW)}};
