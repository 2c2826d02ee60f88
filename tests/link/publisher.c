/* Someone else's publisher of the thread context. With SLOW, a library that is slow to load. */
#include <stdint.h>
#include <string.h>

#ifdef SLOW
void while_loading(void);
__attribute__((constructor)) static void load(void)
{
    while_loading();
}
#else
_Thread_local void *otel_thread_ctx_v1;

/* The span's id begins with `number`. Records need only be aligned to two bytes. */
void publish(uint8_t number, uint8_t valid, uint8_t flags)
{
    static _Thread_local _Alignas(8) uint8_t storage[32];
    uint8_t *record = storage + 2;
    memset(record, 7, 16);
    record[16] = number;
    record[24] = valid;
    record[25] = flags;
    otel_thread_ctx_v1 = record;
}
#endif
