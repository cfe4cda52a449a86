/* Loads plug-ins as Python does, each in a scope of its own, then runs the main() of each twice. */
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    int (*mains[argc])(void);
    for (int i = 1; i < argc; i++) {
        void *module = dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL);
        CHECK(module);
        mains[i] = (int (*)(void))dlsym(module, "main");
    }
    for (int round = 0; round < 2; round++)
        for (int i = 1; i < argc; i++)
            CHECK(mains[i]() == 0);
    return 0;
}
