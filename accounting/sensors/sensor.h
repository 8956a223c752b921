/* sensor.h - one back end for each kind of meter. A back end reads, and does no arithmetic. */
#ifndef SJOULE_SENSOR_H
#define SJOULE_SENSOR_H

#include "common/back_ends.h"
#include "common/config.h"
#include "common/meter_info.h"

#include <stddef.h>

enum { SENSOR_PATH = 128, MOST_DEVICES = 96 };
enum { SOCKET_CEILING_W = 700, GPU_CEILING_W = 2000, NODE_CEILING_W = 20000 };

struct sensor_ops;

/* What a GPU's meter takes in. */
enum reach {
    REACH_GPU,
    REACH_MODULE,     /* also a CPU socket, which may have a meter of its own: GH200 */
    REACH_APU,        /* also cores and memory, which no other meter may add to: MI300A */
    REACH_INTEGRATED, /* the package that the CPU's meter measures too */
};

/* The outcome of one read. */
struct sample {
    int error; /* an errno value, or 0 if `reading` is good */
    struct reading reading;
    enum reach reach; /* some devices tell this only with their values */
    int64_t at;       /* when the read ended */
    int64_t took_us;
};

/* A meter that a back end found. It is plain data but for `fd`, so a copy can be read too. */
struct sensor {
    struct meter_info info; /* the back end leaves `parent` alone */
    const struct sensor_ops *ops;
    int root_fd;
    char path[SENSOR_PATH]; /* of its counter, under the root */
    int fd;                 /* kept open by sensor_read_file(), or -1 */
    uint64_t inode;         /* of that file, unless it is in the kernel's sysfs */
    uint64_t digest;        /* of what it last held */
    struct errmsg unused;   /* why it must not be counted; empty if it may be */
    bool faulty;            /* that reason is a fault, not a rule */
    bool is_prompt;         /* reading it cannot block */
    bool is_on_trial;       /* this copy is read by a search, which keeps only `first` */
    struct sample first;    /* taken when it was found, if it was in use then */

    int64_t
        window_us; /* its power is a mean over so short a time that it must be read this often */
    enum reach reach;
    uint64_t pci; /* a GPU's address, as pci_parse() gives it; 0 if not known */

    /* The back end's own. */
    char folder[SENSOR_PATH];
    char companion[48]; /* a second file or folder that it reads */
    unsigned model;
    unsigned index;
    unsigned partitions;
    void *handle;
};

/* What Slurm may count as one GPU: a card, a die, a partition or a MIG instance. */
struct gpu_device {
    char name[96];  /* its UUID, or its PCI address with /PARTITION if it is one */
    char model[96]; /* as Slurm's AutoDetect spells it; empty if not known */
    uint64_t pci;
    int sensor;     /* the index of the sensor that tells its activity */
    int meter;      /* and of the one that measures it */
    double slice;   /* its share of the latter */
    int partition;  /* its place in a reading's `busy` */
    int partitions; /* the `busy_count` of a reading that speaks of it; 0 if none does */

    char file[24];  /* the name of its device file: nvidia0, renderD128 */
    char alias[24]; /* of a second one: card1; nvidia-cap22 for a MIG instance */
    int slot;       /* its index in NVML, or a MIG instance's within its GPU */
    bool is_instance;
    bool has_instances;
};

struct sensor_list {
    struct sensor items[MOST_METERS];
    int count;
    struct gpu_device gpus[MOST_DEVICES]; /* each vendor's in PCI order */
    int gpu_count;
    int root_fd; /* the directory that stands for "/" */
    const struct sensor_ops *searching;
    bool is_partial; /* a device would not say what it is */
};

struct sensor_ops {
    const char *name;         /* as written in Sensors= */
    enum component component; /* what it mainly measures */
    bool asks_firmware;       /* a read can block, even in the real sysfs */
    bool spins;               /* a read keeps a CPU busy for as long as it takes */
    int64_t rest_us;          /* the least time from one read to the next */

    /* Calls sensor_add() for each meter. Finding none is no error. It runs on a thread of its own,
     * and reads no counter, since one that hangs would hide the others. */
    void (*find)(struct sensor_list *list, const struct config *config);
    /* Optional. Draws conclusions from each sensor's `first`. */
    void (*judge)(struct sensor_list *list);
    /* Fails with errno ENOTSUP if this device measures nothing. reader.h puts a deadline on it. */
    int (*read)(struct sensor *sensor, struct reading *reading, struct errmsg *err);
};

#define DECLARE_BACK_END(name) extern const struct sensor_ops sensor_##name;
EACH_BACK_END(DECLARE_BACK_END)

bool sensor_is_used(const struct sensor *sensor);
/* Whether two searches found one and the same meter. */
bool sensor_is_same(const struct sensor *a, const struct sensor *b);
void sensor_release(struct sensor *sensor);

/* For back ends. Those that add return NULL when the list is full. */
struct sensor *sensor_add(struct sensor_list *list, enum component component, int unit,
                          const char *name, const char *path);
/* A whole GPU with `sensor` to itself, named by its PCI address. */
struct gpu_device *sensor_add_gpu(struct sensor_list *list, const struct sensor *sensor);
/* The same, with the device files of the DRM device in sensor->folder, or of a partition of it. */
struct gpu_device *sensor_add_drm_gpu(struct sensor_list *list, const struct sensor *sensor,
                                      int partition);
/* Puts GPU sensors in PCI order, and names them STEM0, STEM1 and so on. */
void sensors_number_gpus(struct sensor_list *list, const char *stem);

/* Returns the length, which leaves room for a final NUL, or -1. */
int sensor_read_file(struct sensor *sensor, char *text, size_t size, struct errmsg *err);
/* These serve as `read` where the file holds one number. */
int sensor_read_microjoules(struct sensor *sensor, struct reading *reading, struct errmsg *err);
int sensor_read_microwatts(struct sensor *sensor, struct reading *reading, struct errmsg *err);

#endif
