#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LARGEST_NUMBER = 1023 };

bool sysfs_holds(int fd)
{
    struct statfs status;

    return fstatfs(fd, &status) == 0 && status.f_type == SYSFS_MAGIC;
}

bool sysfs_is_local(int fd)
{
    struct statfs status;

    return fstatfs(fd, &status) == 0 &&
           (status.f_type == SYSFS_MAGIC || status.f_type == TMPFS_MAGIC ||
            status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC);
}

bool sysfs_has(int root_fd, const char *folder, const char *file)
{
    return faccessat(root_fd, PATH_OF("%s/%s", folder, file), F_OK, 0) == 0;
}

bool sysfs_text(int root_fd, const char *folder, const char *file, char *text, size_t size)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/%s", folder, file);
    if (file_read_at(root_fd, path, text, size) < 0)
        return false;

    size_t length = strcspn(text, "\r\n");

    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return true;
}

bool sysfs_text_is(int root_fd, const char *folder, const char *file, const char *wanted)
{
    char text[64];

    return sysfs_text(root_fd, folder, file, text, sizeof text) && strcmp(text, wanted) == 0;
}

bool sysfs_number(int root_fd, const char *folder, const char *file, uint64_t *value)
{
    char text[32];
    char *end;

    if (!sysfs_text(root_fd, folder, file, text, sizeof text))
        return false;
    if (strncmp(text, "0x", 2) != 0)
        return parse_u64(text, value);
    *value = strtoull(text, &end, 16);
    return !*end;
}

void sysfs_each(int root_fd, const char *folder, const char *pattern,
                void (*visit)(void *context, const char *path), void *context)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandirat(root_fd, folder, &entries, NULL, versionsort);
    char path[PATH_MAX];

    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0 &&
            format_into(path, sizeof path, "%s/%s", folder, entries[i]->d_name))
            visit(context, path);
        free(entries[i]);
    }
}

static void keep_first(void *first, const char *path)
{
    if (!*(char *)first)
        format_into(first, NAME_MAX + 1, "%s", strrchr(path, '/') + 1);
}

bool sysfs_first(int root_fd, const char *folder, const char *subfolder, const char *pattern,
                 char *name, size_t size)
{
    char first[NAME_MAX + 1] = "";

    sysfs_each(root_fd, PATH_OF("%s/%s", folder, subfolder), pattern, keep_first, first);
    return format_into(name, size, "%s", first) && first[0];
}

int number_after(const char *text, const char *prefix)
{
    uint64_t number;

    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return -1;
    text += strlen(prefix);
    return scan_u64(&text, &number) && number <= LARGEST_NUMBER ? (int)number : -1;
}

uint64_t pci_parse(const char *text)
{
    uint64_t address = 0;
    int fields = 0;
    char *end;

    /* The domain, the bus and the slot; only the domain is wider than a byte. */
    do {
        if (!isxdigit((unsigned char)*text))
            return 0;

        uint64_t field = strtoull(text, &end, 16);

        if (field > (fields == 0 ? UINT32_MAX : UINT8_MAX))
            return 0;
        address = address << 8 | field;
        text = end + 1;
    } while (++fields < 3 && *end == ':');
    if (fields < 2 || *end != '.' || *text < '0' || *text > '7')
        return 0;
    return address << 8 | (uint64_t)(*text - '0');
}

void pci_format(uint64_t address, char *text, size_t size)
{
    format_into(text, size, "%04x:%02x:%02x.%x", (unsigned)(address >> 24),
                (unsigned)(address >> 16 & 0xff), (unsigned)(address >> 8 & 0xff),
                (unsigned)(address & 0xff));
}

uint64_t pci_of_device(int root_fd, const char *folder)
{
    char text[1024];

    file_read_at(root_fd, PATH_OF("%s/uevent", folder), text, sizeof text);

    const char *slot = strstr(text, "PCI_SLOT_NAME=");

    if (slot)
        return pci_parse(strchr(slot, '=') + 1);
    text[MAX(readlinkat(root_fd, folder, text, sizeof text - 1), 0)] = '\0';
    return pci_parse(strrchr(text, '/') ? strrchr(text, '/') + 1 : text);
}
