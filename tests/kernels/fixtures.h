/* Tiny kernels, modules and packages, made in the test's folder. */
#pragma once

#include "kernels/kernel.h"
#include "tests/support/process.h"

typedef struct {
    const char *release;     /* "6.99.0" if NULL */
    const char *compression; /* a libarchive filter, for a bzImage; a vmlinux if NULL */
    const char *config;      /* the text of CONFIG_IKCONFIG; or NULL */
    const char *function;    /* one to put in the BTF; or NULL */
    gboolean no_btf, no_pvh, symbols;
    guint16 machine; /* EM_X86_64 if 0 */
} FakeImage;

GBytes *fixture_image_bytes(const FakeImage *image);

/* These make folders as needed, and return the absolute path. */
char *fixture_save(const char *path, GBytes *bytes);
#define fixture_image(path, ...) fixture_save(path, fixture_image_bytes(&(FakeImage){__VA_ARGS__}))

/* @info is the .modinfo, with '|' between fields. */
char *fixture_module(const char *path, const char *compression, const char *info);

/* Packs the files below @folder into a .deb or a .rpm, as the name ends. */
char *fixture_package(const char *path, const char *folder);

/* Gives this test, and the programs that it runs, an empty cache. */
void fixture_private_cache(void);

/* Makes the packages in @folder the only ones that apt knows, here and in child processes. */
void fixture_apt_repository(const char *folder);

/* Puts into @repository a package of the files in @folder. @depends may be NULL. */
void fixture_apt_package(const char *repository, const char *name, const char *version,
                         const char *depends, const char *folder);

/* Opens a kernel that must open. Unlike the rest, the caller frees it. */
Kernel *fixture_open(const char *spec);

/* The message of an open that must fail with @code. */
char *fixture_refusal(const char *spec, HostError code);

/* The names of the modules to load for one @name, with spaces between. */
char *fixture_module_order(const Kernel *kernel, const char *name);
