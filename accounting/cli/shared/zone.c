#include "accounting/cli/shared/zone.h"

#include "accounting/formats/datetime.h"
#include "accounting/reports/selection.h"
#include "common/clock.h"
#include "common/util.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* libc takes a name that it does not know for UTC, so the zone's file is looked for. */
bool use_named_zone(const char *name)
{
    const char *folder = getenv("TZDIR");
    char text[PATH_MAX];
    struct stat status;
    int64_t ahead_us;

    if (datetime_parse_zone(name, &ahead_us)) {
        int minutes = (int)llabs(ahead_us / MINUTE);

        /* TZ counts westwards. */
        format_into(text, sizeof text, "FIXED%c%d:%02d", ahead_us < 0 ? '+' : '-', minutes / 60,
                    minutes % 60);
        use_time_zone(text);
        return true;
    }
    format_into(text, sizeof text, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    if (*name == '/' || strchr(name, '.') || stat(text, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    use_time_zone(name);
    return true;
}

const char *local_zone_name(char name[ZONE_NAME])
{
    const char *set = getenv("TZ");
    char link[ZONE_NAME] = "";

    tzset();
    if (!set && readlink("/etc/localtime", link, sizeof link - 1) > 0 && strstr(link, "zoneinfo/"))
        set = strstr(link, "zoneinfo/") + strlen("zoneinfo/");
    format_into(name, ZONE_NAME, "%s", set && *set ? set + (*set == ':') : tzname[0]);
    return name;
}
