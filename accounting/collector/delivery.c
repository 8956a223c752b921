#include "accounting/collector/delivery.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/protocol/client.h"
#include "common/protocol/wire.h"
#include "common/util.h"

/* This leaves room for each record's `after`. */
enum { MESSAGE_BUDGET = WIRE_BUDGET / 4 * 3 };

enum outcome { FAILED, STORED, BEHIND };

static json_t *key_json(struct record_key key)
{
    return json_pack("[II]", (json_int_t)key.stream, (json_int_t)key.seq);
}

/* A record from the archive has its true forerunner already. If that one is no longer kept, the
 * server is not to wait for it, but to note the loss. */
static void link_record(json_t *record, struct record_key *previous)
{
    json_auto_t *after = previous->seq ? key_json(*previous) : NULL;
    json_t *was = json_object_get(record, "after");

    if (was && !json_equal(was, after))
        json_object_set(record, "after_lost", was);
    if (after)
        json_object_set(record, "after", after);
    else
        json_object_del(record, "after");
    *previous = key_after(*previous, record);
}

/* A server that is behind has stored none of them, and *stored is then its last of this node. */
static enum outcome send_records(struct delivery *delivery, json_t *records,
                                 struct record_key *stored, struct errmsg *err)
{
    json_auto_t *reply = ask_server(delivery->config, "store",
                                    json_pack("{sO}", "records", records), REPLY_TIMEOUT, err);

    if (!reply)
        return FAILED;
    for (EACH_ITEM(record, records))
        delivery->weight += 1 + json_array_size(json_object_get(record, "jobs"));

    /* A failure holds up no record: it is tried again with the next message. */
    int exchanged = erasures_exchange(delivery->config, &delivery->erasures,
                                      json_object_get(reply, "erasures"), REPLY_TIMEOUT, err);

    log_fault(&delivery->erasures_fail, "comparing the lists of erased users",
              exchanged < 0 ? err->text : NULL);
    if (!jhas(reply, "behind"))
        return STORED;
    *stored = key_of_record(json_object_get(reply, "behind"));
    errmsg_set(err, "the database keeps losing records that it has acknowledged");
    return BEHIND;
}

struct resending {
    struct delivery *delivery;
    struct errmsg *err;
    struct record_key previous;
    json_t *records;
    size_t size;
    size_t count;
};

static bool flush(struct resending *resending)
{
    struct record_key ignored;
    bool good = resending->size == 0 || send_records(resending->delivery, resending->records,
                                                     &ignored, resending->err) == STORED;

    json_array_clear(resending->records);
    resending->size = 0;
    return good;
}

static bool resend(void *context, json_t *record)
{
    struct resending *resending = context;
    bool began_the_spool = !jhas(record, "after");

    link_record(record, &resending->previous);
    if (began_the_spool) /* so what came before it is not known */
        json_object_del(record, "after");

    size_t size = json_dumpb(record, NULL, 0, JSON_PLAIN) + 1;

    if (resending->size + size > WIRE_BUDGET && !flush(resending))
        return false;
    json_array_append(resending->records, record);
    resending->size += size;
    resending->count++;
    return true;
}

static int catch_up(struct delivery *delivery, struct record_key stored, struct errmsg *err)
{
    json_auto_t *records = json_array();
    struct resending resending = {delivery, err, stored, records, 0, 0};

    delivery->sent = delivery->archived;
    if (!archive_read_after(&delivery->archive, stored, resend, &resending) || !flush(&resending))
        return -1;
    delivery->archive.last = resending.previous;
    log_info("the database has lost records that it had acknowledged; %zu were sent again",
             resending.count);
    return 0;
}

static int remove_archived(struct delivery *delivery, struct errmsg *err)
{
    if (delivery->removed < delivery->archived &&
        spool_remove_through(delivery->spool, delivery->archived, err) < 0)
        return -1;
    delivery->removed = delivery->archived;
    return 0;
}

static enum outcome send_spool(struct delivery *delivery, struct record_key *stored,
                               struct errmsg *err)
{
    struct record_key previous = delivery->archive.last;
    struct errmsg disk_fault = {""};

    for (int64_t place = delivery->archived, last;; place = last) {
        archive_leave_room(&delivery->archive);

        json_auto_t *records = spool_next(delivery->spool, place, MESSAGE_BUDGET, &last, err);

        if (!records)
            return FAILED;
        if (!last)
            break;
        for (EACH_ITEM(record, records))
            link_record(record, &previous);
        if (last > delivery->sent) {
            enum outcome outcome = spool_sync(delivery->spool, last, err) < 0
                                       ? FAILED
                                       : send_records(delivery, records, stored, err);

            if (outcome != STORED)
                return outcome;
            delivery->sent = last;
            delivery->sent_key = previous;
        }
        if (place == delivery->archived &&
            archive_add(&delivery->archive, records, &disk_fault) == 0) {
            delivery->archived = last;
            remove_archived(delivery, err); /* a failure comes again below */
        } else {
            last = delivery->sent;
            previous = delivery->sent_key;
        }
    }
    if (delivery->archived < delivery->sent) {
        *err = disk_fault;
        return FAILED;
    }
    return remove_archived(delivery, err) < 0 ? FAILED : STORED;
}

int delivery_run(struct delivery *delivery, struct errmsg *err)
{
    struct record_key stored;
    enum outcome outcome = send_spool(delivery, &stored, err);

    if (outcome == BEHIND && catch_up(delivery, stored, err) == 0)
        outcome = send_spool(delivery, &stored, err);
    return outcome == STORED ? 0 : -1;
}
