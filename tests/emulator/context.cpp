/* swapcontext makes a system call for the signal mask, which costs more than most turns of a fiber.
 * On x86-64 a few instructions take its place. */
#include "context.h"

#include <algorithm>

/* Null unless AddressSanitizer is there, which has to be told of each change of stack. */
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack,
                                                  size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_stack,
                                                   size_t *old_bytes);
}

namespace emulator {
namespace {

thread_local context *leaving, *entering;

void finish_switch(void *fake_stack) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack, &leaving->stack_bytes);
}

void begin() {
    finish_switch(nullptr);
    entering->entry();
}

#if defined(__x86_64__)

constexpr int SAVED_REGISTERS = 6;
extern "C" void emulator_swap_stacks(void **from, void *const *to);
asm(R"(
    .pushsection .text
    .globl emulator_swap_stacks
    .hidden emulator_swap_stacks
    .type emulator_swap_stacks, @function
emulator_swap_stacks:
    .irp name, rbp, rbx, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    .irp name, r15, r14, r13, r12, rbx, rbp
    pop %\name
    .endr
    ret
    .popsection
)");

/* As if it had been left: the registers, where to go on, and a null return address for `begin`. */
void lay_out(context &fresh, char *memory) {
    void **frame = (void **)(memory + fresh.stack_bytes) - (SAVED_REGISTERS + 2);
    std::fill_n(frame, SAVED_REGISTERS + 2, nullptr);
    frame[SAVED_REGISTERS] = (void *)begin;
    fresh.saved = frame;
}

constexpr auto swap_stacks = emulator_swap_stacks;

#else

void lay_out(context &fresh, char *memory) {
    getcontext(&fresh.saved);
    fresh.saved.uc_stack.ss_sp = memory;
    fresh.saved.uc_stack.ss_size = fresh.stack_bytes;
    makecontext(&fresh.saved, begin, 0);
}

constexpr auto swap_stacks = swapcontext;

#endif

} // namespace

void context::prepare(char *memory, size_t bytes, void (*function)()) {
    entry = function;
    stack = memory;
    stack_bytes = bytes;
    lay_out(*this, memory);
}

void context::switch_to(context &next) {
    void *fake_stack = nullptr;
    leaving = this;
    entering = &next;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, next.stack, next.stack_bytes);
    swap_stacks(&saved, &next.saved);
    finish_switch(fake_stack);
}

} // namespace emulator
