/* Chooses a guest's architecture. host/kernel/arch.h says what one consists of, and how to add one.
 */
#pragma once

#include "host/kernel/arch.h"
#include "host/kernel/symbols.h"

/* Every architecture, and then NULL. */
const Arch *const *arch_list(void);

/* For when there is no kernel yet, as in fetching or building one: the host's own architecture if
 * that is in the list, and otherwise the first. */
const Arch *arch_default(void);

/* Their names, joined by " or ". Free it with g_free(). */
char *arch_names(void);

/* The architecture of a vmlinux or a boot image, by its header; or NULL. */
const Arch *arch_of_image(GBytes *file);

/* The architecture of the kernel that has these @symbols; or NULL. */
const Arch *arch_of_symbols(const Symbols *symbols);
