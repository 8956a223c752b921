/* counter_state.c - a counter's whole state as JSON, so that a restart changes no figure */
#include "accounting/ledger/counter.h"

#include "common/util.h"

#include <string.h>

struct member {
    size_t offset;
    size_t size; /* of a bool or a 64-bit integer */
};

/* clang-format off */
#define MEMBER(name) {offsetof(struct counter, name), sizeof((struct counter *)0)->name}
/* NOLINTBEGIN(bugprone-macro-parentheses): these are names of members */
#define MOMENT(name) MEMBER(name.at), MEMBER(name.stretch), MEMBER(name.integral_uj)
#define MARK(name) \
    MEMBER(name.set), MEMBER(name.raw_uj), MEMBER(name.epoch), MEMBER(name.stamp), \
    MOMENT(name.moment)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct member members[] = {
    MARK(trusted), MARK(doubted), MOMENT(end),
    MOMENT(power.last), MEMBER(power.microwatts), MEMBER(power.since), MEMBER(power.spacing),
    MEMBER(clock.stamp), MEMBER(clock.offset), MEMBER(clock.read_at), MEMBER(clock.late),
    MEMBER(clock.least_age),
    MEMBER(cadence.read_at), MEMBER(cadence.repeats), MEMBER(cadence.changed_at),
    MEMBER(cadence.updated_at), MEMBER(cadence.period_ns), MEMBER(cadence.changes),
    MEMBER(cadence.unrepeated), MEMBER(cadence.evidence),
    MEMBER(cadence.polls[0]), MEMBER(cadence.polls[1]), MEMBER(cadence.polls[2]),
    MEMBER(microwatts), MEMBER(stalls), MEMBER(owed_uj), MEMBER(integrating),
    MEMBER(longest_silence),
};
/* clang-format on */

_Static_assert(sizeof(struct counter) == COUNT_OF(members) * sizeof(int64_t),
               "every member of a counter is saved");

json_t *counter_save(const struct counter *counter)
{
    json_t *saved = json_array();

    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *member = (const char *)counter + members[i].offset;
        int64_t value;

        if (members[i].size == sizeof value)
            memcpy(&value, member, sizeof value);
        else
            value = *(const bool *)member;
        json_array_append_new(saved, json_integer(value));
    }
    return saved;
}

void counter_restore(struct counter *counter, const json_t *saved)
{
    *counter = (struct counter){0};
    if (json_array_size(saved) != COUNT_OF(members))
        return;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        char *member = (char *)counter + members[i].offset;
        int64_t value = jat_int(saved, i);

        if (members[i].size == sizeof value)
            memcpy(member, &value, sizeof value);
        else
            *(bool *)member = value != 0;
    }
}
