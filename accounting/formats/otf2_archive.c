#include "accounting/formats/job_export.h"

#ifdef HAVE_OTF2

#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <otf2/otf2.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1024 * 1024, ROOT = 0, POWER = 0 };

struct archive {
    OTF2_Archive *file;
    OTF2_EvtWriter *events;
    json_t *strings;   /* each one's number */
    json_t *regions;   /* likewise */
    json_t *locations; /* each has a name, a group and a count of events */
    uint64_t last_time;
    struct errmsg *err;
    bool has_failed;
};

static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    struct archive *archive = context;

    (void)file;
    (void)line;
    (void)function;
    (void)format;
    (void)arguments;
    if (!archive->has_failed && code > OTF2_SUCCESS)
        errmsg_set(archive->err, "%s", OTF2_Error_GetDescription(code));
    archive->has_failed |= code > OTF2_SUCCESS;
    return code;
}

static OTF2_FlushType on_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                               void *caller, bool is_last)
{
    (void)context;
    (void)type;
    (void)location;
    (void)caller;
    (void)is_last;
    return OTF2_FLUSH;
}

static uint32_t number_in(json_t *numbers, const char *text)
{
    if (!jhas(numbers, text))
        jset_int(numbers, text, (int64_t)json_object_size(numbers));
    return (uint32_t)jget_int(numbers, text);
}

static uint64_t ticks(struct archive *archive, double at_s)
{
    uint64_t time = (uint64_t)llround(MAX(at_s, 0) * SECOND);

    archive->last_time = MAX(archive->last_time, time);
    return time;
}

static void enter(void *context, double at_s, const char *name)
{
    struct archive *archive = context;

    OTF2_EvtWriter_Enter(archive->events, NULL, ticks(archive, at_s),
                         number_in(archive->regions, name));
}

static void leave(void *context, double at_s, const char *name)
{
    struct archive *archive = context;

    OTF2_EvtWriter_Leave(archive->events, NULL, ticks(archive, at_s),
                         number_in(archive->regions, name));
}

static void begin_location(struct archive *archive)
{
    archive->events = OTF2_Archive_GetEvtWriter(archive->file, json_array_size(archive->locations));
}

static void end_location(struct archive *archive, const char *name, size_t group)
{
    uint64_t count = 0;

    OTF2_EvtWriter_GetNumberOfEvents(archive->events, &count);
    OTF2_Archive_CloseEvtWriter(archive->file, archive->events);
    jappend_pack(archive->locations, "{ss sI sI}", "name", name, "group", (json_int_t)group,
                 "events", (json_int_t)count);
}

static void write_power(struct archive *archive, const json_t *buckets)
{
    const OTF2_Type type = OTF2_TYPE_DOUBLE;

    for (EACH_ITEM(bucket, buckets)) {
        const OTF2_MetricValue watts = {.floating_point = jget_number(bucket, "power_w")};

        if (jhas(bucket, "power_w"))
            OTF2_EvtWriter_Metric(archive->events, NULL,
                                  ticks(archive, jget_number(bucket, "start_s")), POWER, 1, &type,
                                  &watts);
    }
}

/* The job is group 0, and each node has a group for its phases and its power. */
static void write_events(struct archive *archive, const json_t *run, json_t *nodes)
{
    const struct region_walk walk = {enter, leave, archive};
    size_t group = ROOT;

    OTF2_Archive_OpenEvtFiles(archive->file);
    begin_location(archive);
    walk_regions(run, NULL, &walk);
    end_location(archive, "automatic phases", group);
    for (EACH_MEMBER(buckets, nodes)) {
        begin_location(archive);
        walk_regions(run, KEY_OF(buckets), &walk);
        end_location(archive, "named phases", ++group);
        begin_location(archive);
        write_power(archive, buckets);
        end_location(archive, "power", group);
    }
    OTF2_Archive_CloseEvtFiles(archive->file);

    /* Readers look for these files, though they hold nothing. */
    OTF2_Archive_OpenDefFiles(archive->file);
    for (size_t i = 0; i < json_array_size(archive->locations); i++)
        OTF2_Archive_CloseDefWriter(archive->file, OTF2_Archive_GetDefWriter(archive->file, i));
    OTF2_Archive_CloseDefFiles(archive->file);
}

static uint32_t string(struct archive *archive, OTF2_GlobalDefWriter *out, const char *text)
{
    bool is_new = !jhas(archive->strings, text);
    uint32_t number = number_in(archive->strings, text);

    if (is_new)
        OTF2_GlobalDefWriter_WriteString(out, number, text);
    return number;
}

static void define_group(struct archive *archive, OTF2_GlobalDefWriter *out, uint32_t group,
                         const char *title)
{
    uint32_t name = string(archive, out, title);

    OTF2_GlobalDefWriter_WriteSystemTreeNode(
        out, group, name, string(archive, out, group == ROOT ? "job" : "node"),
        group == ROOT ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : ROOT);
#if OTF2_VERSION_MAJOR >= 3
    OTF2_GlobalDefWriter_WriteLocationGroup(out, group, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                            group, OTF2_UNDEFINED_LOCATION_GROUP);
#else
    OTF2_GlobalDefWriter_WriteLocationGroup(out, group, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                            group);
#endif
}

static void define_places(struct archive *archive, OTF2_GlobalDefWriter *out, const json_t *run,
                          json_t *nodes)
{
    uint32_t group = ROOT;
    char title[32];

    format_into(title, sizeof title, "job %lld", (long long)jget_int(run, "job_id"));
    define_group(archive, out, group, title);
    for (EACH_MEMBER(item, nodes))
        define_group(archive, out, ++group, KEY_OF(item));
    for (EACH_ITEM(location, archive->locations))
        OTF2_GlobalDefWriter_WriteLocation(
            out, INDEX_OF(location), string(archive, out, jget_text(location, "name")),
            jtext_is(location, "name", "power") ? OTF2_LOCATION_TYPE_METRIC
                                                : OTF2_LOCATION_TYPE_CPU_THREAD,
            (uint64_t)jget_int(location, "events"), (uint32_t)jget_int(location, "group"));
}

static void write_definitions(struct archive *archive, const json_t *run, json_t *nodes)
{
    OTF2_GlobalDefWriter *out = OTF2_Archive_GetGlobalDefWriter(archive->file);
    const OTF2_MetricMemberRef member = POWER;

#if OTF2_VERSION_MAJOR >= 3
    OTF2_GlobalDefWriter_WriteClockProperties(
        out, SECOND, 0, archive->last_time + 1,
        1000 * (uint64_t)llround(jget_number(run, "start_time") * SECOND));
#else
    OTF2_GlobalDefWriter_WriteClockProperties(out, SECOND, 0, archive->last_time + 1);
#endif

    uint32_t blank = string(archive, out, "");
    uint32_t power = string(archive, out, "power");
    uint32_t unit = string(archive, out, "W");

    define_places(archive, out, run, nodes);
    for (EACH_MEMBER(number, archive->regions)) {
        uint32_t title = string(archive, out, KEY_OF(number));

        OTF2_GlobalDefWriter_WriteRegion(out, (uint32_t)json_integer_value(number), title, title,
                                         blank, OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER,
                                         OTF2_REGION_FLAG_NONE, blank, 0, 0);
    }
    OTF2_GlobalDefWriter_WriteMetricMember(out, member, power,
                                           string(archive, out, text_or(run, "source", "")),
                                           OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
                                           OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, unit);
    OTF2_GlobalDefWriter_WriteMetricClass(out, POWER, 1, &member, OTF2_METRIC_ASYNCHRONOUS,
                                          OTF2_RECORDER_KIND_CPU);
}

int write_otf2(const char *folder, const json_t *run, struct errmsg *err)
{
    static const OTF2_FlushCallbacks flush = {.otf2_pre_flush = on_flush};

    if (mkdir(folder, 0777) < 0)
        return errmsg_set(err, "cannot make the folder %s: %s", folder, strerror(errno));

    struct archive archive = {
        .strings = json_object(), .regions = json_object(), .locations = json_array(), .err = err};
    json_auto_t *nodes = export_nodes(run);

    OTF2_Error_RegisterCallback(on_error, &archive);
    archive.file = OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE, CHUNK_BYTES,
                                     CHUNK_BYTES, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive.file, &flush, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive.file);
    OTF2_Archive_SetCreator(archive.file, "sjoule " PACKAGE_VERSION);
    if (!archive.has_failed)
        write_events(&archive, run, nodes);
    if (!archive.has_failed)
        write_definitions(&archive, run, nodes);
    OTF2_Archive_Close(archive.file);
    OTF2_Error_RegisterCallback(NULL, NULL);
    json_decref(archive.strings);
    json_decref(archive.regions);
    json_decref(archive.locations);
    return archive.has_failed ? errmsg_prefix(err, "cannot write %s", folder) : 0;
}

#else

int write_otf2(const char *folder, const json_t *run, struct errmsg *err)
{
    (void)folder;
    (void)run;
    return errmsg_set(err, "this sjoule was built without the OTF2 library; try --format perfetto");
}

#endif
