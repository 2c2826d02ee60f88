/* A dead process's segment may wait long for a backend, and new processes need its room. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reader/state.h"

enum {
    PAGE_BYTES = 4096,
    /* More than a hook ever puts before the ring. It bounds the work that a lie can cause. */
    MAX_TABLE_BYTES = 16 << 20,
};

static uint64_t table_bytes(const struct gt_header *header)
{
    return header->layout.records.offset <= MAX_TABLE_BYTES ? header->layout.records.offset : 0;
}

static bool is_blank(int file, uint64_t offset)
{
    char page[PAGE_BYTES];
    return pread(file, page, sizeof page, offset) == sizeof page && page[0] == 0 &&
           memcmp(page, page + 1, sizeof page - 1) == 0;
}

static void punch(int file, uint64_t begin, uint64_t end)
{
    if (begin < end)
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, begin, end - begin);
}

void gt_reader_hollow(struct gt_reader *reader, int file)
{
    uint64_t tables = table_bytes(&reader->header), blank_from = 0, offset = 0;
    for (; offset < tables; offset += PAGE_BYTES) {
        if (!is_blank(file, offset)) {
            punch(file, blank_from, offset);
            blank_from = offset + PAGE_BYTES;
        }
    }
    if (tables)
        punch(file, blank_from, reader->header.size);
}

bool gt_is_hollowed(int file, const struct gt_header *header)
{
    return table_bytes(header) && flock(file, LOCK_SH | LOCK_NB) == 0;
}

bool gt_copy_hollowed(struct gt_reader *reader, int file)
{
    size_t size = reader->header.size;
    char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return false;
    madvise(base, size, MADV_NOHUGEPAGE);
    reader->mapping = (struct gt_mapping){.base = base, .size = size};
    off_t tables = table_bytes(&reader->header), begin, end = 0;
    while ((begin = lseek(file, end, SEEK_DATA)) >= 0 && begin < tables) {
        end = gt_min(lseek(file, begin, SEEK_HOLE), tables);
        if (end <= begin || pread(file, base + begin, end - begin, begin) != end - begin) {
            reader->mapping.truncated = true;
            break;
        }
    }
    return true;
}
