/* The core kernel's symbols, stored relative to _text so that one table serves every boot. */
#pragma once

#include "host/base/error.h"
#include "host/memory/address.h"

typedef struct Symbols Symbols;

typedef struct {
    const char *name;
    VirtAddr addr;
    guint64 size_bytes; /* up to the next symbol */
    char type;          /* as nm prints it: 'T' and 't' are code */
} Symbol;

/* Clang's LTO renames a static symbol that another unit comes to use NAME.llvm.N. This makes @name
 * what the source and the BTF call it, and returns whether it changed. */
gboolean symbol_drop_lto_suffix(char *name);

/* Turns the text of /proc/kallsyms into a versioned table, leaving out modules, BPF programs and
 * LTO's suffixes. @text_addr is where the kernel's text began in the boot that printed it. */
GBytes *symbols_encode(GBytes *kallsyms, VirtAddr text_addr, GError **error);

/* Opens a table for a boot whose text begins at @text_addr. A damaged table, or one of another
 * version, is HOST_ERROR_CORRUPT. Keeps a reference to @table. */
Symbols *symbols_new(GBytes *table, VirtAddr text_addr, GError **error);
Symbols *symbols_ref(Symbols *symbols);
void symbols_unref(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_unref)

GBytes *symbols_bytes(const Symbols *symbols);

/* Finds @name, preferring a global symbol to a static one. HOST_ERROR_MISSING if there is none. */
gboolean symbols_lookup(const Symbols *symbols, const char *name, VirtAddr *addr, GError **error);

/* The symbol that contains @addr. FALSE outside the kernel's image. */
gboolean symbols_at(const Symbols *symbols, VirtAddr addr, Symbol *out);

/* Every symbol, in order of address. */
guint symbols_count(const Symbols *symbols);
Symbol symbols_nth(const Symbols *symbols, guint index);
