/* Kernel stacks, symbolized. */
#pragma once

#include "host/stacks/symbolizer.h"

#define STACK_DEPTH_MAX 128

typedef struct {
    VirtAddr pc;
    const char *symbol;     /* or NULL; belongs to the StackReader */
    const SourceLine *line; /* in a BPF program, or NULL; belongs to the Symbolizer */
} StackFrame;

typedef struct {
    GArray *frames;     /* StackFrame, innermost first; none for a task running in user mode */
    const char *method; /* "orc" or "frame pointers" */
    char *cut_short;    /* why it ends before the stack does, or NULL */
} Stack;

void stack_free(Stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_free)

/* Whether two Stacks of one StackReader read the same; for a GHashTable too. */
guint stack_hash(const void *stack);
gboolean stack_equal(const void *a, const void *b);

typedef struct StackReader StackReader;

/* Borrows @symbolizer. Good for as long as the guest stays frozen. */
StackReader *stack_reader_new(Target *target, Symbolizer *symbolizer, GError **error);
void stack_reader_free(StackReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackReader, stack_reader_free)

/* The stack of the task_struct at @task, which is on no CPU. Never NULL. */
Stack *stack_reader_task(StackReader *reader, VirtAddr task);

/* The stack of whatever a vCPU is running. Never NULL. */
Stack *stack_reader_cpu(StackReader *reader, const CpuRegisters *registers);
