#include "output/mhd.h"

#include <dlfcn.h>

struct mhd mhd;

const char *mhd_load(void) {
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
#define IS_FOUND(name) &&(mhd.name = dlsym(library, "MHD_" #name))
    return library MHD_FUNCTIONS(IS_FOUND) ? NULL : dlerror();
}
