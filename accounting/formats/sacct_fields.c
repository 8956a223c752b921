#include "accounting/formats/sacct_fields.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/number.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_FIGURE = 64 };

static const struct csv_unit prefixes[] = {{"j", 1},    {"k", 1e3},  {"m", 1e6}, {"g", 1e9},
                                           {"t", 1e12}, {"p", 1e15}, {0}};

const struct csv_column sacct_columns[COLUMNS] = {
    [ID] = {"jobid", NULL},
    [RAW_ID] = {"jobidraw", NULL},
    [NAME] = {"jobname", NULL},
    [STATE] = {"state", NULL},
    [EXIT_CODE] = {"exitcode", NULL},
    [NODELIST] = {"nodelist", NULL},
    [NNODES] = {"nnodes,allocnodes", NULL},
    [NCPUS] = {"ncpus,alloccpus", NULL},
    [START] = {"start", NULL},
    [END] = {"end", NULL},
    [ELAPSED] = {"elapsedraw,elapsed", NULL},
    [ENERGY] = {"consumedenergyraw,consumedenergy", prefixes},
    [CLUSTER] = {"cluster", NULL},
    [USER] = {"user", NULL},
    [ACCOUNT] = {"account", NULL},
    [PARTITION] = {"partition", NULL},
    [QOS] = {"qos", NULL},
    [COMMENT] = {"comment", NULL},
    [UID] = {"uid", NULL},
    [GID] = {"gid", NULL},
    [REQ_CPUS] = {"reqcpus", NULL},
    [RESTARTS] = {"restarts", NULL},
    [ORIGINAL_SLUID] = {"originalsluid", NULL},
    [SLUID] = {"sluid", NULL},
    [SUBMIT] = {"submit", NULL},
    [ELIGIBLE] = {"eligible", NULL},
    [PLANNED] = {"planned,reserved", NULL},
    [LIMIT_MIN] = {"timelimitraw", NULL},
    [LIMIT] = {"timelimit", NULL},
    [TRES] = {"alloctres", NULL},
};

/* The fields of Slurm 22.05 to 26.05. */
static const char *const *const fields[] = {
    [SHAPE_TEXT] =
        (const char *const[]){"AdminComment", "Comment", "Constraints", "Container", "Extra",
                              "JobName", "Licenses", "McsLabel", "ReqReservation", "Reservation",
                              "StdErr", "StdIn", "StdOut", "SubmitLine", "SystemComment", "WCKey",
                              "WorkDir", NULL},
    [SHAPE_ID] = (const char *const[]){"JobID", "JobIDRaw", NULL},
    [SHAPE_TIME] = (const char *const[]){"Eligible", "End", "Start", "Submit", NULL},
    [SHAPE_NUMBER] =
        (const char *const[]){
            "AllocCPUS",  "AllocNodes",    "AssocID",  "ConsumedEnergy", "ConsumedEnergyRaw",
            "CPUTimeRAW", "DBIndex",       "GID",      "NCPUS",          "NNodes",
            "NTasks",     "PlannedCPURAW", "Priority", "QOSRAW",         "ReqCPUS",
            "ReqNodes",   "ReservationId", "Restarts", "ResvCPURAW",     "SegmentSize",
            "UID",        "WCKeyID",       NULL},
    [SHAPE_DURATION] =
        (const char *const[]){"AveCPU", "CPUTime", "DerivedExitCode", "Elapsed", "ElapsedRaw",
                              "ExitCode", "MinCPU", "Planned", "PlannedCPU", "Reserved", "ResvCPU",
                              "Suspended", "SystemCPU", "Timelimit", "TimelimitRaw", "TotalCPU",
                              "UserCPU", NULL},
    [SHAPE_STATE] = (const char *const[]){"State", NULL},
    [SHAPE_SLUID] = (const char *const[]){"OriginalSLUID", "SLUID", NULL},
    [SHAPE_NAME] = (const char *const[]){"Cluster", "Partition", "QOS", "User", NULL},
    [SHAPE_ACCOUNT] = (const char *const[]){"Account", "Group", NULL},
    [SHAPE_HOSTS] = (const char *const[]){"NodeList", NULL},
    [SHAPE_TRES] =
        (const char *const[]){"AllocTRES", "ReqTRES", "TRESUsageInAve", "TRESUsageInMax",
                              "TRESUsageInMaxNode", "TRESUsageInMaxTask", "TRESUsageInMin",
                              "TRESUsageInMinNode", "TRESUsageInMinTask", "TRESUsageInTot",
                              "TRESUsageOutAve", "TRESUsageOutMax", "TRESUsageOutMaxNode",
                              "TRESUsageOutMaxTask", "TRESUsageOutMin", "TRESUsageOutMinNode",
                              "TRESUsageOutMinTask", "TRESUsageOutTot", NULL},
    [SHAPE_OTHER] = (const char *const[]){"AveCPUFreq",
                                          "AveDiskRead",
                                          "AveDiskWrite",
                                          "AvePages",
                                          "AveRSS",
                                          "AveVMSize",
                                          "BlockID",
                                          "Exclusive",
                                          "FailedNode",
                                          "Flags",
                                          "Layout",
                                          "MaxDiskRead",
                                          "MaxDiskReadNode",
                                          "MaxDiskReadTask",
                                          "MaxDiskWrite",
                                          "MaxDiskWriteNode",
                                          "MaxDiskWriteTask",
                                          "MaxPages",
                                          "MaxPagesNode",
                                          "MaxPagesTask",
                                          "MaxRSS",
                                          "MaxRSSNode",
                                          "MaxRSSTask",
                                          "MaxVMSize",
                                          "MaxVMSizeNode",
                                          "MaxVMSizeTask",
                                          "MinCPUNode",
                                          "MinCPUTask",
                                          "OverSubscribe",
                                          "QOSREQ",
                                          "Reason",
                                          "ReqCPUFreq",
                                          "ReqCPUFreqGov",
                                          "ReqCPUFreqMax",
                                          "ReqCPUFreqMin",
                                          "ReqMem",
                                          NULL},
};

static int find_shape(const char *text, size_t length)
{
    for (size_t shape = 0; shape < COUNT_OF(fields); shape++) {
        for (const char *const *name = fields[shape]; *name; name++) {
            if (length > 0 && **name == toupper((unsigned char)*text) &&
                text_is_word(text, length, *name))
                return (int)shape;
        }
    }
    return -1;
}

bool sacct_is_field(const char *text, size_t length)
{
    return find_shape(text, length) >= 0;
}

const char *sacct_complete_title(const char *title)
{
    const char *found = NULL;

    for (size_t shape = 0; shape < COUNT_OF(fields); shape++) {
        for (const char *const *name = fields[shape]; *name; name++) {
            if (strncasecmp(*name, title, strlen(title)) != 0)
                continue;
            if (found)
                return title;
            found = *name;
        }
    }
    return found ? found : title;
}

enum shape sacct_shape_of(const char *title)
{
    int shape = find_shape(title, strlen(title));
    const struct csv_unit *unit;

    /* Someone may have typed the title again, as "Job ID". */
    for (int i = 0; shape < 0 && i < COLUMNS; i++) {
        if (cell_names_column(title, &sacct_columns[i], &unit) >= 0)
            shape = find_shape(sacct_columns[i].names, strcspn(sacct_columns[i].names, ","));
    }
    return shape >= 0 ? (enum shape)shape : *title ? SHAPE_TEXT : SHAPE_OTHER;
}

/* Whether each byte is a letter, a digit, beyond ASCII or one of `others`. */
static bool is_made_of(const char *text, size_t length, const char *others)
{
    for (size_t i = 0; i < length; i++) {
        if (isascii(text[i]) && !isalnum((unsigned char)text[i]) && !strchr(others, text[i]))
            return false;
    }
    return true;
}

static bool is_time(const char *text)
{
    int digits = 0;

    for (const char *at = text; *at; at++)
        digits += isdigit((unsigned char)*at) != 0;
    return digits >= (strpbrk(text, ": ") ? 3 : 6) || *text == '#' ||
           strcasecmp(text, "Unknown") == 0 || strcasecmp(text, "None") == 0;
}

static bool is_number(const char *text, bool loosely)
{
    struct number number;

    if (!number_scan(text, &number))
        return number_is_absent(text);
    /* A delimiter is no decimal comma, unless nothing else fits. */
    return loosely || (strlen(number.rest) <= 1 && !strpbrk(text, ", "));
}

static bool is_state(const char *text, bool loosely)
{
    size_t word = 0;

    while (isupper((unsigned char)text[word]) || text[word] == '_')
        word++;
    if (strncmp(text + word, " by ", 4) == 0)
        word += 4 + strspn(text + word + 4, "-0123456789");
    return loosely ? isalpha((unsigned char)*text)
                   : word > 0 && (!text[word] || text[strlen(text) - 1] == '+');
}

/* Whether each item of a comma list has an equals sign, or for hosts a letter. */
static bool is_list(const char *text, size_t length, bool of_hosts)
{
    bool in_brackets = false;
    bool marked = false;

    for (size_t i = 0; i < length; i++) {
        if (text[i] == '[' || text[i] == ']') {
            if (in_brackets == (text[i] == '['))
                return false;
            in_brackets = !in_brackets;
        } else if (text[i] == ',' && !in_brackets) {
            if (!marked)
                return false;
            marked = false;
        }
        marked |= of_hosts ? isalpha((unsigned char)text[i]) != 0 : text[i] == '=';
    }
    return text[length - 1] == '+' || (marked && !in_brackets);
}

static bool figure_fits(enum shape shape, const char *text, bool loosely)
{
    switch (shape) {
    case SHAPE_TIME:
        return is_time(text) &&
               is_made_of(text, strlen(text), loosely ? " #+,-./:@_" : " #+-./:@_");
    case SHAPE_NUMBER:
        return is_number(text, loosely);
    case SHAPE_DURATION:
        return !text[strspn(text, loosely ? "0123456789:-.+E, " : "0123456789:-.+E")] ||
               strncmp(text, "UNLIMI", 6) == 0 || strncmp(text, "INVALI", 6) == 0 ||
               strncmp(text, "Partit", 6) == 0 || number_is_absent(text);
    case SHAPE_STATE:
        return is_state(text, loosely);
    default:
        return is_made_of(text, strlen(text), "+");
    }
}

bool shape_fits(enum shape shape, const char *text, size_t length, bool loosely)
{
    char figure[LONGEST_FIGURE];

    if (shape == SHAPE_TEXT || length == 0)
        return shape != SHAPE_ID;
    if (text[0] == ' ' || text[length - 1] == ' ' || memchr(text, '\n', length))
        return false;
    switch (shape) {
    case SHAPE_NONE:
        return false;
    case SHAPE_ID:
        return isdigit((unsigned char)*text) &&
               is_made_of(text, length, memchr(text, '[', length) ? "_.+[]-,%:" : "_.+");
    case SHAPE_NAME:
        return loosely || is_made_of(text, length, "_-.+@$\\");
    case SHAPE_ACCOUNT:
        return loosely ||
               (is_made_of(text, length, "_-.+@$\\/:&()#% ") && !memmem(text, length, " -", 2));
    case SHAPE_HOSTS:
        return loosely || text_is_word(text, length, "None assigned") ||
               (is_made_of(text, length, "_-.+[],") && is_list(text, length, true));
    case SHAPE_TRES:
        return loosely || (is_made_of(text, length, "_-.+=/:,") && is_list(text, length, false));
    case SHAPE_OTHER:
        return loosely || is_made_of(text, length, "_-.+=/:,?()[] ");
    default:
        if (length >= sizeof figure)
            return false;
        *(char *)mempcpy(figure, text, length) = '\0';
        return figure_fits(shape, figure, loosely);
    }
}

bool shape_may_hold(enum shape shape, const char *delimiter)
{
    static const char *const inside[] = {
        [SHAPE_ID] = ",",     [SHAPE_TIME] = " ",     [SHAPE_STATE] = " ",
        [SHAPE_NAME] = ",",   [SHAPE_HOSTS] = ", ",   [SHAPE_TRES] = ",/:=",
        [SHAPE_OTHER] = ", ", [SHAPE_DURATION] = ":", [SHAPE_NONE] = "",
    };

    return shape == SHAPE_TEXT ||
           (!delimiter[1] && inside[shape] && strchr(inside[shape], *delimiter));
}

const char *shape_in_words(enum shape shape)
{
    static const char *const words[] = {
        [SHAPE_ID] = "a job's id",       [SHAPE_TIME] = "a date and time",
        [SHAPE_NUMBER] = "a number",     [SHAPE_DURATION] = "a time or a code as sacct prints it",
        [SHAPE_STATE] = "a job's state", [SHAPE_SLUID] = "a SLUID",
        [SHAPE_NONE] = "below a title",
    };

    return words[shape] ? words[shape] : "what sacct prints";
}
