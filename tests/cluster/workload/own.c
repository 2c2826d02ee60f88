/* A library that an image loads for itself, by LD_PRELOAD or HSA_TOOLS_LIB. It says that it was. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

__attribute__((constructor)) static void announce(void)
{
    if (strcmp(program_invocation_short_name, "train") == 0)
        puts("loaded " NAME);
}

bool OnLoad(void)
{
    return true;
}
