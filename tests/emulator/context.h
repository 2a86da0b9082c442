/* A place in a computation, with a stack of its own, that can be left and taken up again. */
#ifndef HLM_TESTS_EMULATOR_CONTEXT_H
#define HLM_TESTS_EMULATOR_CONTEXT_H

#include <cstddef>
#include <ucontext.h>

namespace emulator {

/* One that was never prepared stands for the thread's own stack. */
struct context {
    /* The first switch to this context calls `function`, which must not return. */
    void prepare(char *memory, size_t bytes, void (*function)());
    /* Leaves this context, which is the running one, until another switches back to it. */
    void switch_to(context &next);

    void (*entry)() = nullptr;
    const void *stack = nullptr;
    size_t stack_bytes = 0;
#if defined(__x86_64__)
    void *saved = nullptr; /* the stack pointer */
#else
    ucontext_t saved = {};
#endif
};

} // namespace emulator

#endif
