/* Plays CUPTI while the hook's thread is held up, and prints the KiB that stay resident after. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/cupti/buffers.h"

uint32_t gt_current_level = 1;

static long resident_kib(void)
{
    long pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    if (fscanf(statm, "%*d %ld", &pages) != 1)
        exit(1);
    fclose(statm);
    return pages * 4;
}

int main(void)
{
    /* As in any large program, a freed block has taught malloc to keep such sizes in its heap. */
    void *volatile block = malloc(16 << 20);
    free(block);
    long before_kib = resident_kib();
    for (size_t total = 0, bytes, records; total < 40 << 20; total += bytes) {
        uint8_t *memory;
        gt_lend_buffer(&memory, &bytes, &records);
        memset(memory, 1, bytes);
        gt_return_buffer(NULL, 0, memory, bytes, bytes);
    }
    block = malloc(1 << 20); /* The program's own, which keeps the heap from shrinking. */
    for (struct gt_buffer *buffer = gt_collect_buffers(0).returned, *next; buffer; buffer = next) {
        next = buffer->next;
        gt_free_buffer(buffer);
    }
    printf("%ld\n", resident_kib() - before_kib);
}
