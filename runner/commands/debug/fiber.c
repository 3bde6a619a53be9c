#include "runner/commands/debug/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#define STACK_BYTES (8 << 20)

struct Fiber {
    void (*body)(void *data);
    void *data;
    void *stack;
    ucontext_t own, caller;
    FiberState state;
};

Fiber *fiber_new(void (*body)(void *data), void *data)
{
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_GROWSDOWN, -1, 0);
    /* This fails only for want of memory, like any of GLib's allocations. */
    g_assert(stack != MAP_FAILED);
    Fiber *fiber = g_new(Fiber, 1);
    *fiber = (Fiber){.body = body, .data = data, .stack = stack};
    return fiber;
}

void fiber_free(Fiber *fiber)
{
    g_assert(fiber->state == FIBER_IDLE);
    munmap(fiber->stack, STACK_BYTES);
    g_free(fiber);
}

static void enter(Fiber *fiber)
{
    fiber->body(fiber->data);
    fiber->state = FIBER_IDLE;
}

void fiber_run(Fiber *fiber)
{
    if (fiber->state == FIBER_IDLE) {
        getcontext(&fiber->own);
        fiber->own.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
        fiber->own.uc_link = &fiber->caller;
        /* glibc passes a pointer whole, although POSIX promises only an int. */
        makecontext(&fiber->own, (void (*)(void))enter, 1, fiber);
    }
    fiber->state = FIBER_RUNNING;
    swapcontext(&fiber->caller, &fiber->own);
}

void fiber_pause(Fiber *fiber)
{
    fiber->state = FIBER_PAUSED;
    swapcontext(&fiber->own, &fiber->caller);
}

FiberState fiber_state(const Fiber *fiber)
{
    return fiber->state;
}
