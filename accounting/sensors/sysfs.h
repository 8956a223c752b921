/* sysfs.h - the attributes and folders of devices. Paths are under root_fd. */
#ifndef SJOULE_SYSFS_H
#define SJOULE_SYSFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HWMON_CLASS "sys/class/hwmon"
#define ACPI_METERS "sys/bus/acpi/drivers/power_meter"

/* Whether this descriptor is of the kernel's own sysfs. */
bool sysfs_holds(int fd);
/* The same, or of memory or a local disk: not of a network, FUSE or anything else that can hang. */
bool sysfs_is_local(int fd);

bool sysfs_has(int root_fd, const char *folder, const char *file);
/* The first line of a file. */
bool sysfs_text(int root_fd, const char *folder, const char *file, char *text, size_t size);
bool sysfs_text_is(int root_fd, const char *folder, const char *file, const char *wanted);
/* Decimal, or hexadecimal after 0x. */
bool sysfs_number(int root_fd, const char *folder, const char *file, uint64_t *value);

/* Calls visit with the path of each entry that matches a shell pattern, in numeric order. */
void sysfs_each(int root_fd, const char *folder, const char *pattern,
                void (*visit)(void *context, const char *path), void *context);
/* The name of the first such entry of FOLDER/SUBFOLDER. */
bool sysfs_first(int root_fd, const char *folder, const char *subfolder, const char *pattern,
                 char *name, size_t size);

/* The small number that follows `prefix` at the start of text, or -1. */
int number_after(const char *text, const char *prefix);

/* The address at the start of text, such as 0000:c1:00.0, 00000000:C1:00.0 or c1:00.0, as a number
 * that sorts in bus order. 0 if there is none. */
uint64_t pci_parse(const char *text);
void pci_format(uint64_t address, char *text, size_t size);
/* The address of the device in this folder, or 0. */
uint64_t pci_of_device(int root_fd, const char *folder);

#endif
