/* All that a program without CUDA can reach of this library. */
#include <dlfcn.h>

#include "cupti/rivals.h"
#include "linked.h"
#include "next_dlsym.h"
#include "pod.h"

/* Null until the loader has relocated this library, and until then it can call no other. */
static const volatile void *volatile relocated = &relocated;

static void *find_wrapped(void *handle, const struct gt_entry *entry, const void *caller)
{
    void *found = gt_next_dlsym()(handle, entry->symbol);
    /* For a plug-in, the default search goes on to its own dependencies. */
    if (!found && handle == RTLD_DEFAULT && (found = gt_linked_function(caller, entry)))
        dlerror();
    return found ? gt_bind(entry, found) : NULL;
}

void *dlsym(void *handle, const char *symbol)
{
    /* Only another library's IFUNC resolver can call so early. */
    if (gt_unlikely(relocated != &relocated))
        return NULL;
    gt_dlsym_function *next = gt_next_dlsym();
    /* Whoever asks for RTLD_NEXT is a wrapper too, and must get what lies below it. */
    if (handle != RTLD_NEXT && !gt_is_spare_copy) {
        gt_redirect_before_lookup(handle);
        gt_cupti_before_lookup(symbol);
        const struct gt_entry *entry = gt_entry_for_symbol(symbol);
        void *found = entry ? find_wrapped(handle, entry, __builtin_return_address(0)) : NULL;
        if (found)
            return found;
    }
    /* RTLD_NEXT, RTLD_DEFAULT and dlerror's text all depend on the return address. */
    __attribute__((musttail)) return next(handle, symbol);
}

/* AddressSanitizer ends a program in which it is not the first library, lest that one replace
 * malloc. We do not. A program's own definition of this function comes before ours. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
