/* A made-up kernel for walkers to walk: real page tables over scattered pages, with BTF and
 * symbols that the test declares.
 *
 *     FakeKernel *fake = fake_kernel_new(2);
 *     fake_struct(fake, "rq", "u32 nr_running; u64 clock; ptr curr; char name[16]; list_head q");
 *     VirtAddr rq = fake_percpu_symbol(fake, "runqueues", "rq");
 *     fake_set(fake, fake_percpu(fake, rq, 1), "rq", "clock", 42);
 *     Target *target = fake_target(fake);
 *
 * Everything lasts until the test ends. */
#pragma once

#include "host/kernel/target.h"

typedef struct FakeKernel FakeKernel;

FakeKernel *fake_kernel_new(guint cpu_count);
FakeKernel *fake_kernel_new_paged(guint cpu_count, guint levels);

/* Members are "TYPE NAME", with any number of [N] or one :BITS, separated by ";". A TYPE is char,
 * bool, u8, u16, u32, u64, s32, s64, ptr, a struct or enum declared earlier (list_head is), or
 * "STRUCT*". */
void fake_struct(FakeKernel *fake, const char *type, const char *members);

/* Enumerators are "NAME" or "NAME=VALUE", separated by spaces. */
void fake_enum(FakeKernel *fake, const char *type, const char *enumerators);

/* Zeroed memory. Successive pages are never physically adjacent. */
VirtAddr fake_alloc(FakeKernel *fake, size_t size);
VirtAddr fake_new(FakeKernel *fake, const char *type);
VirtAddr fake_string(FakeKernel *fake, const char *text);

/* Whole pages, with an unmapped one after them. */
VirtAddr fake_alloc_pages(FakeKernel *fake, guint count);

/* A symbol for new memory. Declare all symbols before fake_target(). */
VirtAddr fake_symbol(FakeKernel *fake, const char *symbol, size_t size);

/* A __percpu pointer to a new @type, one with a symbol, and @cpu's copy of either. */
VirtAddr fake_new_percpu(FakeKernel *fake, const char *type);
VirtAddr fake_percpu_symbol(FakeKernel *fake, const char *symbol, const char *type);
VirtAddr fake_percpu(FakeKernel *fake, VirtAddr addr, guint cpu);

Field fake_field(FakeKernel *fake, const char *type, const char *path);
VirtAddr fake_member(FakeKernel *fake, VirtAddr base, const char *type, const char *path);
void fake_write(FakeKernel *fake, VirtAddr addr, const void *bytes, size_t size);
void fake_set(FakeKernel *fake, VirtAddr base, const char *type, const char *path, guint64 value);

void fake_list_init(FakeKernel *fake, VirtAddr head);
void fake_list_append(FakeKernel *fake, VirtAddr head, VirtAddr link);
void fake_list_remove(FakeKernel *fake, VirtAddr link);

/* The same target each time, with its caches dropped. */
Target *fake_target(FakeKernel *fake);
