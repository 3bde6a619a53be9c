/* The loader as a program of its own, with shared libraries, as scx schedulers are built. */
#include "guest/loader/tools.h"

int main(int argc, char **argv)
{
    return scheduler_tool(argc, argv);
}
