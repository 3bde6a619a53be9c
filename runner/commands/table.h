#pragma once

/* Runs the subcommand that @argv names. */
int command_dispatch(int argc, char **argv);
