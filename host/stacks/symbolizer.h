/* Names for kernel addresses: in the kernel's image, its modules and its BPF programs. */
#pragma once

#include "host/stacks/lines.h"

typedef struct Symbolizer Symbolizer;

/* Good for as long as the guest stays frozen. What it cannot read goes without a name. */
Symbolizer *symbolizer_new(Target *target);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* "schedule+0x27", "virtblk_done+0x1c [virtio_blk]", "bpf_prog_TAG_NAME+0x9 [bpf]", or NULL. A
 * @return_address belongs to the function before it. Free with g_free(). */
char *symbolizer_name(Symbolizer *symbolizer, VirtAddr addr, gboolean return_address);

/* The line of BPF source that @addr was compiled from, or NULL. For a @return_address, that is the
 * line of the call. It belongs to @symbolizer. */
const SourceLine *symbolizer_line(Symbolizer *symbolizer, VirtAddr addr, gboolean return_address);

/* Where the first loaded module that has the symbol @name keeps it; 0 if none has. */
VirtAddr symbolizer_find_in_modules(Symbolizer *symbolizer, const char *name);
