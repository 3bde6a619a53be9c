/* g_auto(Descriptor) closes a file descriptor, unless it is -1. GLib 2.74 has no g_autofd. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)
