/* flags.c - the job flags, as sbatch checks them and as the prolog reads them. Slurm's side of
 * SPANK is stood in for, and gives every flag the input as its value, or else the job's comment. */
#include "tests/fuzz/fuzz.h"

#include "common/clock.h"
#include "common/idset.h"
#include "common/slurm/hostlist.h"
#include "common/text.h"
#include "spank/plugin.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_FLAGS = 16 };

static struct spank_option *flags[MOST_FLAGS];
static int flag_count;
static const char *typed;
static int complaints;
static bool has_flags;
static int is_remote;

spank_err_t spank_option_register(spank_t spank, struct spank_option *opt)
{
    (void)spank;
    REQUIRE(flag_count < MOST_FLAGS);
    flags[flag_count++] = opt;
    return ESPANK_SUCCESS;
}

spank_err_t spank_option_getopt(spank_t spank, struct spank_option *opt, char **optarg)
{
    (void)spank;
    (void)opt;
    *optarg = (char *)typed;
    return has_flags ? ESPANK_SUCCESS : ESPANK_ERROR;
}

int spank_remote(spank_t spank)
{
    (void)spank;
    return is_remote;
}

void slurm_error(const char *format, ...)
{
    char line[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    REQUIRE(text_is_printable(line));
    complaints++;
}

/* These come from the job's environment, and are read in the same hook. */
static void read_lists(const char *text)
{
    struct idset set;
    long count;
    long place = hostlist_find(text, "n07", &count);

    REQUIRE(count >= 0 && place >= -1 && (place < count || count == 0));
    REQUIRE(repeat_list_at(text, 3) >= -1);
    idset_parse(&set, text);
    REQUIRE(idset_count(&set) <= IDSET_SIZE);
}

static void read_flags(void)
{
    static const struct config config;
    static struct hook_event facts;
    static struct hook_event event;

    hook_event_init(&facts, "job_start", 1, 0);
    hook_event_put(&facts, "comment", typed, EVENT_LONGEST_VALUE);
    event.length = 0;
    flags_put(&event, NULL, &config, &facts);

    int64_t keep_ppm = hook_event_int(&event, "keep_ppm", 1000000);
    int64_t interval = hook_event_int(&event, "asked_interval_us", SECOND);
    const char *tag = hook_event_get(&event, "tag");

    REQUIRE(keep_ppm >= 500000 && keep_ppm <= 1000000);
    REQUIRE(interval >= MILLISECOND && interval <= HOUR);
    REQUIRE(!tag || (strlen(tag) <= 64 && text_is_printable(tag)));
}

void fuzz_flags(const struct input *input)
{
    typed = input->text;
    flag_count = 0;
    flags_register(NULL, SECOND);
    for (int i = 0; i < flag_count; i++) {
        complaints = 0;
        REQUIRE(flags[i]->cb(flags[i]->val, typed, 1) ==
                0); /* a refusal on a node would fail the job */
        REQUIRE(complaints == 0);

        bool refused = flags[i]->cb(flags[i]->val, typed, 0) != 0;

        REQUIRE(complaints == refused);
    }
    /* From the comment, from the prolog's environment, and from slurmstepd's callbacks. */
    for (int way = 0; way < 3; way++) {
        has_flags = way == 1;
        is_remote = way == 2;
        read_flags();
    }
    read_lists(typed);
}
