#include "tests/unit/machine.h"

#include "common/file.h"
#include "common/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/ipmi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

struct node *node;
const char *_Atomic stuck_file;
const char *fuse_mount;
atomic_int stuck_reads;

static struct bmc bmc;
static char listing[4096];

struct config *machine_config(void)
{
    static struct config config;

    if (!config.node[0]) {
        config_init(&config, "n1");
        format_into(config.sys_root, sizeof config.sys_root, "%s", scratch_path(""));
        format_into(config.nvml_library, sizeof config.nvml_library, "libsjoule-absent.so");
    }
    return &config;
}

void configure(const char *key, const char *value)
{
    struct errmsg err;

    ck_assert_msg(config_set(machine_config(), key, value, &err) == 0, "%s", err.text);
}

void start_machine(void)
{
    struct errmsg err;

    if (access(scratch_path("etc/slurm.conf"), F_OK) < 0)
        write_file("etc/slurm.conf", "ClusterName=test\n");
    setenv("SLURM_CONF", scratch_path("etc/slurm.conf"), 1);
    log_open("test", scratch_path("log"), false, &err);
    node_close(node);
    node = node_open(machine_config(), mono_us(), &err);
    ck_assert_msg(node, "%s", err.text);
}

static bool all_read_since(int64_t since)
{
    for (const struct node_meter *source = node->meters; source < node->meters + node->source_count;
         source++) {
        if (source->sensor && MAX(source->read_at, source->failed_at) <= since)
            return false;
    }
    return true;
}

void read_all(void)
{
    /* A read that is under way may have seen the old values. */
    for (int round = 0; round < 2; round++) {
        int64_t since = mono_us();

        READ_UNTIL(all_read_since(since));
    }
}

void open_machine(void)
{
    start_machine();
    node_await_meters(node, MINUTE);
    read_all();
}

struct sensor *sensor_named(const char *name)
{
    for (int i = 0; i < node->sensors.count; i++) {
        if (strcmp(node->sensors.items[i].info.name, name) == 0)
            return &node->sensors.items[i];
    }
    ck_abort_msg("there is no sensor %s", name);
    abort();
}

static int index_of(const char *name)
{
    for (int i = 0; i < node->ledger->meter_count; i++) {
        if (strcmp(node->ledger->meters[i].info.name, name) == 0)
            return i;
    }
    ck_abort_msg("there is no meter %s among %s", name, meters());
    abort();
}

struct node_meter *source_named(const char *name)
{
    return &node->meters[index_of(name)];
}

struct meter *meter_named(const char *name)
{
    return &node->ledger->meters[index_of(name)];
}

static void list(const char *separator, const char *word)
{
    size_t length = strlen(listing);

    format_into(listing + length, sizeof listing - length, "%s%s", length ? separator : "", word);
}

const char *meters(void)
{
    const struct meter *all = node->ledger->meters;

    listing[0] = '\0';
    for (int i = 0; i < node->ledger->meter_count; i++) {
        list(" ", all[i].info.name);
        if (all[i].info.parent >= 0)
            list("<", all[all[i].info.parent].info.name);
    }
    return listing;
}

const char *gpu_meters(void)
{
    const struct ledger *ledger = node->ledger;

    listing[0] = '\0';
    for (int i = 0; i < ledger->gpu_count; i++)
        list(" ",
             ledger->gpus[i].meter < 0 ? "-" : ledger->meters[ledger->gpus[i].meter].info.name);
    return listing;
}

double gained_j(const char *name)
{
    return (double)series_at(&meter_named(name)->energy, NEVER) / 1e6;
}

double total_j(void)
{
    double sum = 0;

    for (int i = 0; i < node->ledger->meter_count; i++) {
        if (node->ledger->meters[i].info.parent < 0)
            sum += gained_j(node->ledger->meters[i].info.name);
    }
    return sum;
}

double gpu_busy(int index)
{
    const struct series *busy = &node->ledger->gpus[index].busy;

    /* A note is rounded to a microsecond, so the two must be well apart. */
    read_all();
    ck_assert_msg(busy->count > 0, "GPU %d tells no activity", index);

    struct point from = *series_last(busy);

    sleep_us(5 * MILLISECOND);
    read_all();
    return (double)(series_last(busy)->value - from.value) /
           (double)(series_last(busy)->at - from.at);
}

int logged(const char *text)
{
    static char log[1 << 16];
    int count = 0;

    file_read(scratch_path("log"), log, sizeof log);
    for (const char *at = log; (at = strstr(at, text)); at++)
        count++;
    return count;
}

void put_bytes(const char *path, const void *bytes, size_t size)
{
    char draft[PATH_MAX];

    format_into(draft, sizeof draft, "%s.draft", path);

    FILE *file = fopen(write_file(draft, "%s", ""), "w");

    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    ck_assert_int_eq(rename(scratch_path(draft), scratch_path(path)), 0);
}

void put(const char *folder, const char *file, const char *fmt, ...)
{
    char path[PATH_MAX];
    char text[1024];
    va_list args;

    va_start(args, fmt);
    int length = vsnprintf(text, sizeof text - 1, fmt, args);
    va_end(args);
    text[length] = '\n';
    format_into(path, sizeof path, "%s/%s", folder, file);
    put_bytes(path, text, (size_t)length + 1);
}

void put_zone(const char *zone, const char *name, unsigned long long energy_uj)
{
    char folder[SENSOR_PATH];

    format_into(folder, sizeof folder, "sys/class/powercap/%s", zone);
    put(folder, "max_energy_range_uj", "262143328850");
    put(folder, "energy_uj", "%llu", energy_uj);
    put(folder, "name", "%s", name);
}

void put_cray(const char *file, const char *text)
{
    put("sys/cray/pm_counters", file, "%s", text);
}

void put_power_meter(const char *folder, const char *label, double watts)
{
    char path[SENSOR_PATH];

    format_into(path, sizeof path, "sys/class/hwmon/%s", folder);
    put(path, "name", "power_meter");
    put(path, "power1_oem_info", "%s", label);
    put(path, "power1_average", "%.0f", watts * 1e6);
}

const char *put_amd_card(int card, const char *address, unsigned model)
{
    static char folder[SENSOR_PATH];
    char file[64];

    format_into(folder, sizeof folder, "sys/class/drm/card%d/device", card);
    put(folder, "device", "0x%04x", model);
    put(folder, "uevent", "DRIVER=amdgpu\nPCI_SLOT_NAME=%s", address);
    format_into(file, sizeof file, "drm/renderD%d/dev", 128 + card);
    put(folder, file, "226:%d", 128 + card);
    format_into(file, sizeof file, "drm/card%d/dev", card);
    put(folder, file, "226:%d", card);
    put(folder, "vendor", "0x1002");
    return folder;
}

void poke(unsigned char *table, size_t offset, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++)
        table[offset + i] = (unsigned char)(value >> 8 * i);
}

void put_amd_table(int card, unsigned watts, unsigned long long joules, unsigned percent)
{
    unsigned char table[120];
    char path[SENSOR_PATH];

    memset(table, 0xff, sizeof table);
    poke(table, 0, 4, sizeof table | 1 << 16 | 3 << 24);
    poke(table, 16, 2, percent);
    poke(table, 22, 2, watts);
    poke(table, 24, 8, joules << 16);
    format_into(path, sizeof path, "sys/class/drm/card%d/device/gpu_metrics", card);
    put_bytes(path, table, sizeof table);
}

struct nvml_mock *nvml(void)
{
    char program[PATH_MAX] = "";
    char path[PATH_MAX];

    ck_assert_int_gt(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    format_into(path, sizeof path, "%s/.libs/nvml_mock.so", dirname(program));

    void *library = dlopen(path, RTLD_NOW);

    ck_assert_msg(library, "%s", dlerror());
    configure("NvmlLibrary", path);
    return dlsym(library, "nvml_mock");
}

struct mock_device *add_nvidia(const char *name, unsigned minor)
{
    unsigned index = nvml()->count++;
    struct mock_device *gpu = &nvml()->gpus[index];

    format_into(gpu->uuid, sizeof gpu->uuid, "GPU-%u", index);
    format_into(gpu->name, sizeof gpu->name, "%s", name);
    format_into(gpu->bus_id, sizeof gpu->bus_id, "00000000:C%u:00.0", index);
    gpu->minor = minor;
    gpu->millijoules = 5000000;
    return gpu;
}

void add_instance(int gpu, unsigned gpu_instance, unsigned slices)
{
    struct mock_device *instance = nvml()->instances[gpu];

    while (instance->slices)
        instance++;
    format_into(instance->uuid, sizeof instance->uuid, "MIG-%d-%u", gpu, gpu_instance);
    format_into(instance->name, sizeof instance->name, "NVIDIA H100 MIG %ug.%ugb", slices,
                10 * slices);
    instance->gpu_instance = gpu_instance;
    instance->slices = slices;
}

struct bmc *add_bmc(const char *device, int watts)
{
    bmc.watts = watts;
    bmc.mean_watts = 1;
    put_bytes(device, "", 0);
    return &bmc;
}

static int take_command(const struct ipmi_req *request)
{
    if (request->msg.netfn == 0x2c && request->msg.cmd == 0x02 && request->msg.data_len == 4 &&
        memcmp(request->msg.data, "\xdc\x01\0\0", 4) == 0)
        return 0;
    errno = EINVAL;
    return -1;
}

static int give_reply(struct ipmi_recv *reply)
{
    unsigned char *data = reply->msg.data;

    while (bmc.hangs)
        sleep_us(MILLISECOND);
    memset(data, 0, 19);
    data[0] = (unsigned char)bmc.completion_code;
    data[1] = 0xdc;
    poke(data, 2, 2, (uint64_t)bmc.watts);
    poke(data, 4, 2, (uint64_t)bmc.mean_watts);
    poke(data, 6, 2, (uint64_t)bmc.mean_watts);
    poke(data, 8, 2, (uint64_t)bmc.mean_watts);
    data[18] = bmc.is_idle ? 0 : 0x40;
    reply->msg.data_len = data[0] ? 1 : 19;
    return 0;
}

/* The code under test is linked into this program, so these two take the place of libc's. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list args;

    va_start(args, request);
    void *argument = va_arg(args, void *);
    va_end(args);
    if (request == IPMICTL_SEND_COMMAND)
        return take_command(argument);
    if (request == IPMICTL_RECEIVE_MSG_TRUNC)
        return give_reply(argument);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

static bool path_has(int fd, const char *text)
{
    char link[32];
    char path[PATH_MAX] = "";

    format_into(link, sizeof link, "/proc/self/fd/%d", fd);
    return text && readlink(link, path, sizeof path - 1) > 0 && strstr(path, text);
}

static bool is_stuck(int fd)
{
    return path_has(fd, stuck_file);
}

int fstatfs(int fildes, struct statfs *buf)
{
    int result = (int)syscall(SYS_fstatfs, fildes, buf);

    if (path_has(fildes, fuse_mount))
        buf->f_type = 0x65735546;
    return result;
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    stuck_reads += is_stuck(fd);
    while (is_stuck(fd))
        sleep_us(MILLISECOND);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
