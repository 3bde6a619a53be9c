/* The fuzzer's targets. */
#pragma once

#include <glib.h>

void fuzz_scenario(const guint8 *data, size_t size);
void fuzz_policy(const guint8 *data, size_t size);
void fuzz_protocol(const guint8 *data, size_t size);
void fuzz_tap(const guint8 *data, size_t size);
void fuzz_figure(const guint8 *data, size_t size);
void fuzz_image(const guint8 *data, size_t size);
void fuzz_snapshot(const guint8 *data, size_t size);
void fuzz_expression(const guint8 *data, size_t size);
void fuzz_walkers(const guint8 *data, size_t size);
