/* Open addressing with linear probing, read under a sequence count. */
#include "core/map.h"

#include <stdlib.h>

struct entry {
    uint64_t key;
    void *value;
};

struct gt_map_table {
    /* A reader may still be in an outgrown table, so those are kept. Together they are smaller
     * than the current one. */
    struct gt_map_table *outgrown;
    size_t mask;
    struct entry entries[];
};

static size_t home_of(const struct gt_map_table *table, uint64_t key)
{
    return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32 & table->mask;
}

/* Where `key` is or would go. Acquire loads keep a reader's second look at the version last. */
static struct entry *probe(struct gt_map_table *table, uint64_t key)
{
    size_t index = home_of(table, key);
    for (size_t step = 0; step < table->mask; step++) {
        uint64_t found = gt_load_acquire(&table->entries[index].key);
        if (found == key || found == 0)
            break;
        index = (index + 1) & table->mask;
    }
    return &table->entries[index];
}

/* Release stores keep the odd version ahead of every change. */
static void set(struct entry *entry, uint64_t key, void *value)
{
    gt_store_release(&entry->key, key);
    gt_store_release(&entry->value, value);
}

static void *look_up(struct gt_map *map, uint64_t key)
{
    struct gt_map_table *table = gt_load_acquire(&map->table);
    return table ? gt_load_acquire(&probe(table, key)->value) : NULL;
}

GT_RARE static void *get_under_lock(struct gt_map *map, uint64_t key)
{
    pthread_mutex_lock(&map->lock);
    void *value = look_up(map, key);
    pthread_mutex_unlock(&map->lock);
    return value;
}

void *gt_map_get(struct gt_map *map, uint64_t key)
{
    uint64_t version = gt_load_acquire(&map->version);
    void *value = look_up(map, key);
    bool is_sound = !(version & 1) && gt_load(&map->version) == version;
    return gt_likely(is_sound) ? value : get_under_lock(map, key);
}

static void begin_change(struct gt_map *map)
{
    pthread_mutex_lock(&map->lock);
    gt_store(&map->version, map->version + 1);
}

static void end_change(struct gt_map *map)
{
    gt_store_release(&map->version, map->version + 1);
    pthread_mutex_unlock(&map->lock);
}

static bool make_room(struct gt_map *map)
{
    struct gt_map_table *old = map->table;
    size_t old_size = old ? old->mask + 1 : 0, size = old ? 2 * old_size : 64;
    if (map->count < old_size / 2)
        return true;
    GT_KEEP_ERRNO;
    struct gt_map_table *table = calloc(1, sizeof *table + size * sizeof(struct entry));
    if (!table)
        return false;
    table->outgrown = old;
    table->mask = size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old->entries[i].key)
            *probe(table, old->entries[i].key) = old->entries[i];
    }
    gt_store_release(&map->table, table);
    return true;
}

bool gt_map_put(struct gt_map *map, uint64_t key, void *value)
{
    begin_change(map);
    bool fits = key && (look_up(map, key) || make_room(map));
    if (fits) {
        struct entry *entry = probe(map->table, key);
        map->count += entry->key == 0;
        set(entry, key, value);
    }
    end_change(map);
    return fits;
}

/* Moves later entries back over the gap, so that churn leaves no tombstones behind. */
static void erase(struct gt_map *map, size_t gap)
{
    struct gt_map_table *table = map->table;
    struct entry *entries = table->entries;
    for (size_t i = (gap + 1) & table->mask; entries[i].key; i = (i + 1) & table->mask) {
        if (((i - home_of(table, entries[i].key)) & table->mask) >= ((i - gap) & table->mask)) {
            set(&entries[gap], entries[i].key, entries[i].value);
            gap = i;
        }
    }
    set(&entries[gap], 0, NULL);
    map->count--;
}

void *gt_map_remove(struct gt_map *map, uint64_t key)
{
    begin_change(map);
    void *value = look_up(map, key);
    if (value)
        erase(map, probe(map->table, key) - map->table->entries);
    end_change(map);
    return value;
}

void gt_map_sweep(struct gt_map *map, bool (*visit)(uint64_t key, void *value, void *context),
                  void *context)
{
    begin_change(map);
    struct gt_map_table *table = map->table;
    if (table) {
        /* Entries never move across an empty slot, so starting at one meets each just once. */
        size_t start = probe(table, 0) - table->entries;
        for (size_t step = 1; step <= table->mask; step++) {
            size_t index = (start + step) & table->mask;
            struct entry *entry = &table->entries[index];
            while (entry->key && visit(entry->key, entry->value, context))
                erase(map, index);
        }
    }
    end_change(map);
}

static bool dispose_entry(uint64_t key, void *value, void *context)
{
    (void)key;
    void (**dispose)(void *) = context;
    if (*dispose)
        (*dispose)(value);
    return true;
}

void gt_map_clear(struct gt_map *map, void (*dispose)(void *value))
{
    gt_map_sweep(map, dispose_entry, &dispose);
}
