/* A guest's BPF maps and global variables, by the names that people give them. */
#pragma once

#include "host/bpf/globals.h"

/* Start it as all zeros, and clear it even if it could not be opened. */
typedef struct {
    BpfView *view;
    GPtrArray *maps;
    GPtrArray *globals; /* NULL if they cannot be listed */
    GError *no_globals; /* and why */
    const BpfMap *map;  /* catalogue_open_at() sets one of these two */
    BpfGlobal *global;
} Catalogue;

gboolean catalogue_open(Target *target, Catalogue *catalogue, GError **error);

/* Also finds the map, or else the global variable or the part of one, that @name stands for. */
gboolean catalogue_open_at(Target *target, const char *name, Catalogue *catalogue, GError **error);

void catalogue_clear(Catalogue *catalogue);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Catalogue, catalogue_clear)

/* Whether a view of all maps has @map's entries. A data section is shown as its variables. */
gboolean catalogue_shows_entries(const Catalogue *catalogue, const BpfMap *map);

/* bpf_global_find() and bpf_global_read(), with a near name suggested for an unknown one. */
BpfGlobal *catalogue_read_global(BpfView *view, const GPtrArray *maps, const char *path,
                                 GError **error);
