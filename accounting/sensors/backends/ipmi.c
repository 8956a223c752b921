/* ipmi.c - the node's power from its BMC, with DCMI's Get Power Reading */
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ipmi.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BMC_PATIENCE (6 * SECOND) /* the kernel gives up after five */

enum { NETFN_DCMI = 0x2c, GET_POWER_READING = 0x02, GROUP_DCMI = 0xdc, SYSTEM_POWER = 0x01 };
enum {
    REPLY_WATTS = 2,
    REPLY_LEAST = 4,
    REPLY_MOST = 6,
    REPLY_MEAN = 8,
    REPLY_STATE = 18,
    REPLY_SIZE = 19,
    STATE_MEASURING = 0x40
};
enum { CODE_NO_SUCH_COMMAND = 0xc1, CODE_NOT_IN_THIS_STATE = 0xd5 };

static void ipmi_find(struct sensor_list *list, const struct config *config)
{
    static const char *const devices[] = {"dev/ipmi0", "dev/ipmi/0", "dev/ipmidev/0"};

    (void)config;
    for (size_t i = 0; i < COUNT_OF(devices) && list->count == 0; i++) {
        if (sysfs_has(list->root_fd, ".", devices[i]))
            sensor_add(list, COMPONENT_OTHER, -1, "ipmi", devices[i])->info.update_us = 2 * SECOND;
    }
}

/* Returns the reply's length, or -1 with errno set. The descriptor is new, and so has no reply to
 * an earlier request waiting. */
static int exchange(int fd, unsigned char *reply, unsigned short size)
{
    unsigned char question[] = {GROUP_DCMI, SYSTEM_POWER, 0, 0};
    struct ipmi_system_interface_addr bmc = {IPMI_SYSTEM_INTERFACE_ADDR_TYPE, IPMI_BMC_CHANNEL, 0};
    struct ipmi_addr sender;
    struct ipmi_req request = {
        .addr = (unsigned char *)&bmc,
        .addr_len = sizeof bmc,
        .msg = {NETFN_DCMI, GET_POWER_READING, sizeof question, question},
    };
    struct ipmi_recv answer = {.addr = (unsigned char *)&sender, .addr_len = sizeof sender};

    answer.msg.data = reply;
    answer.msg.data_len = size;
    if (ioctl(fd, IPMICTL_SEND_COMMAND, &request) < 0 ||
        wait_for_fd(fd, POLLIN, mono_us() + BMC_PATIENCE) < 0 ||
        ioctl(fd, IPMICTL_RECEIVE_MSG_TRUNC, &answer) < 0)
        return -1;
    return answer.msg.data_len;
}

static int watts_at(const unsigned char *reply, int offset)
{
    return reply[offset] | reply[offset + 1] << 8;
}

/* Older OpenBMC never sets the state, and gives the present power in all four fields. From any
 * other BMC, a reading without it may be stale, and counts once it has been seen to change. */
static bool is_measuring(const unsigned char *reply)
{
    static atomic_int last_watts;
    static atomic_bool has_changed;
    int watts = watts_at(reply, REPLY_WATTS);

    if (reply[REPLY_STATE] & STATE_MEASURING) {
        last_watts = 0;
        has_changed = false;
        return true;
    }

    int before = atomic_exchange(&last_watts, watts);

    if (before && before != watts)
        has_changed = true;
    return has_changed ||
           (watts_at(reply, REPLY_LEAST) == watts && watts_at(reply, REPLY_MOST) == watts &&
            watts_at(reply, REPLY_MEAN) == watts);
}

static int decode(const unsigned char *reply, int length, struct reading *reading,
                  struct errmsg *err)
{
    errno = EBADMSG;
    if (reply[0] == CODE_NO_SUCH_COMMAND || reply[0] == CODE_NOT_IN_THIS_STATE) {
        errno = ENOTSUP;
        return errmsg_set(err, "the BMC has no DCMI power reading");
    }
    if (reply[0] != 0)
        return errmsg_set(err, "the BMC answers with completion code 0x%02x", reply[0]);
    if (length < REPLY_SIZE || reply[1] != GROUP_DCMI)
        return errmsg_set(err, "the BMC's answer of %d bytes is no DCMI power reading", length);

    /* The mean that follows it may be over minutes or weeks. */
    int watts = watts_at(reply, REPLY_WATTS);

    if (watts == 0 || watts == UINT16_MAX || !is_measuring(reply)) {
        errno = ENOTSUP;
        return errmsg_set(err, "the BMC is not measuring power");
    }
    *reading = (struct reading){.has_power = true, .watts = watts};
    return 0;
}

static int ipmi_read(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    unsigned char reply[IPMI_MAX_MSG_LENGTH] = {0};
    int fd = openat(sensor->root_fd, sensor->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    int length = fd < 0 ? -1 : exchange(fd, reply, sizeof reply);
    int failure = errno;

    if (fd >= 0)
        close(fd);
    errno = failure;
    if (length < 0)
        return errmsg_set(err, "cannot ask the BMC through /%s as uid %u: %s", sensor->path,
                          (unsigned)geteuid(), strerror(failure));
    return decode(reply, length, reading, err);
}

const struct sensor_ops sensor_ipmi = {
    .name = "ipmi",
    .component = COMPONENT_OTHER,
    .asks_firmware = true,
    .rest_us = 100 * MILLISECOND,
    .find = ipmi_find,
    .read = ipmi_read,
};
