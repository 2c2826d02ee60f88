#include "core/settings.h"

#include <locale.h>
#include <stdlib.h>
#include <strings.h>

#include "core/producer.h"

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool gt_is_on(const char *name)
{
    static const char *const words[][2] = {
        {"0", "1"}, {"false", "true"}, {"no", "yes"}, {"off", "on"}};
    const char *text = variable(name);
    if (!text)
        return true;
    for (size_t pair = 0; pair < GT_COUNT(words); pair++) {
        for (int enabled = false; enabled <= true; enabled++) {
            if (strcasecmp(text, words[pair][enabled]) == 0)
                return enabled;
        }
    }
    gt_warn("%s is '%s', so true is used; set it to true or false", name, text);
    return true;
}

static enum gt_level read_level(void)
{
    const char *text = variable("GPUTAP_LEVEL");
    if (!text || strcasecmp(text, "light") == 0)
        return GT_LEVEL_LIGHT;
    if (strcasecmp(text, "off") == 0)
        return GT_LEVEL_OFF;
    if (strcasecmp(text, "full") == 0)
        return GT_LEVEL_FULL;
    gt_warn("GPUTAP_LEVEL is '%s', so light is used; set it to off, light or full", text);
    return GT_LEVEL_LIGHT;
}

static double read_number(const char *name, double least, double most, double fallback)
{
    const char *text = variable(name);
    /* The application's locale may write a decimal comma. */
    locale_t plain = text ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!plain)
        return fallback;
    char *end;
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end == '\0' && value >= least && value <= most)
        return value;
    gt_warn("%s is '%s', so %g is used; set it to a number from %g to %g", name, text, fallback,
            least, most);
    return fallback;
}

struct gt_settings gt_read_settings(void)
{
    const char *dir = variable("GPUTAP_DIR");
    uint64_t segment_mib = read_number("GPUTAP_SEGMENT_MIB", 1, GT_MAX_SEGMENT_BYTES >> 20, 8);
    return (struct gt_settings){
        .dir = dir ? dir : GT_DEFAULT_DIR,
        .level = read_level(),
        .overhead_budget_ppm = 1e6 * read_number("GPUTAP_OVERHEAD_BUDGET", 0.0001, 1, 0.01),
        .segment_bytes = segment_mib << 20,
    };
}
