#include "accounting/reports/job_list.h"

#include "accounting/reports/job_json.h"
#include "accounting/reports/running_note.h"
#include "accounting/reports/server_link.h"

#include "common/slurm/hostlist.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

struct printer {
    const struct listing *listing;
    struct table table;
    struct link link;
    size_t printed;
    size_t doubted;
    struct running_note running;

    /* For JSON: the fields of the page that is being printed, and of the next. */
    json_t *fields;
    struct link_task *coming;

    struct job_rows *held; /* for sorting */
    size_t count;
};

struct choice {
    const struct listing *listing;
    const struct job_rows *rows;
};

static bool selector_names(const json_t *selector, const struct row *job, enum het_rule rule)
{
    int64_t id = jget_int(selector, "id");

    if (jhas(selector, "sluid"))
        return job->cell[CELL_SLUIDS] &&
               strstr(job->cell[CELL_SLUIDS], jget_text(selector, "sluid"));
    if (rule == HET_WHOLE && job->cell[CELL_HET_JOB])
        return true; /* the server sent it for one of its components */
    if (jhas(selector, "task"))
        return row_whole(job, CELL_ARRAY_JOB) == id &&
               row_whole(job, CELL_ARRAY_TASK) == jget_int(selector, "task");
    if (jhas(selector, "component"))
        return row_whole(job, CELL_HET_JOB) == id &&
               row_whole(job, CELL_HET_OFFSET) == jget_int(selector, "component");
    return row_whole(job, CELL_JOB_ID) == id || row_whole(job, CELL_ARRAY_JOB) == id ||
           (rule != HET_ONLY_NAMED && row_whole(job, CELL_HET_JOB) == id);
}

/* Whether -j asks for this step of the job: "" stands for the whole job, and NULL for any part. */
static bool is_selected(const struct listing *listing, const struct row *job, const char *step)
{
    for (EACH_ITEM(selector, listing->selectors)) {
        if ((!step || !jhas(selector, "step") || jtext_is(selector, "step", step)) &&
            selector_names(selector, job, listing->het_rule))
            return true;
    }
    return !listing->selectors;
}

static bool is_on_nodes(const struct listing *listing, const char *nodelist)
{
    const json_t *nodes = json_object_get(listing->filter, "nodes");
    long count;

    for (size_t i = 0; nodelist && i < json_array_size(nodes); i++) {
        if (hostlist_find(nodelist, jat_text(nodes, i), &count) >= 0)
            return true;
    }
    return !nodes;
}

static bool wants_step(const struct row *step, const void *context)
{
    const struct choice *choice = context;
    const struct listing *listing = choice->listing;

    return step->start <= listing->until && (!step->end || step->end >= listing->since) &&
           (!choice->rows->hidden || is_selected(listing, &choice->rows->job, step->step_id)) &&
           is_on_nodes(listing, jget_text(step->more, "nodelist"));
}

static int fetch_steps(struct printer *printer, struct job_rows *rows, struct errmsg *err)
{
    while (rows->unfinished) {
        json_t *request =
            json_pack("{sI sI sO*}", "run_id", (json_int_t)row_whole(&rows->job, CELL_RUN), "after",
                      (json_int_t)row_whole(&rows->steps[rows->count - 1], CELL_STEP), "more",
                      json_object_get(printer->listing->filter, "more"));

        if (printer->fields)
            jset_bool(request, "fields", true);

        json_auto_t *lines = link_ask(&printer->link, "steps", request, err);

        if (!lines)
            return -1;
        if (!job_rows_add_steps(rows, jget_text(lines, "lines"), printer->listing->now))
            return errmsg_set(err, "the server's answer makes no sense; it may need an upgrade");
    }
    return 0;
}

static void print_job(struct printer *printer, const struct job_rows *rows)
{
    const struct listing *listing = printer->listing;

    if (listing->output.form == FORM_JSON) {
        fputs(printer->printed++ ? ",\n" : "\n", printer->table.out);
        print_job_json(printer->table.out, rows, printer->fields);
        return;
    }
    if (!rows->hidden)
        columns_print_row(&listing->columns, &printer->table, &rows->job, &rows->job);
    for (size_t i = 0; i < rows->count; i++)
        columns_print_row(&listing->columns, &printer->table, &rows->job, &rows->steps[i]);
    if (!rows->hidden || rows->count > 0)
        running_note_add(&printer->running, &rows->job);
    printer->doubted += rows->job.cell[CELL_DOUBT] && (!rows->hidden || rows->count > 0);
    printer->printed += !rows->hidden || rows->count > 0;
}

static void hold(struct printer *printer, struct job_rows *rows)
{
    printer->held = xgrow(printer->held, printer->count, sizeof *printer->held);
    printer->held[printer->count++] = *rows;
    *rows = (struct job_rows){0};
}

static int take_job(struct printer *printer, struct job_rows *rows, struct errmsg *err)
{
    const struct listing *listing = printer->listing;

    if (!is_selected(listing, &rows->job, NULL) ||
        !is_on_nodes(listing, rows->job.cell[CELL_NODELIST]))
        return 0;
    if (fetch_steps(printer, rows, err) < 0)
        return -1;
    rows->hidden = jget_bool(listing->filter, "steps") && !is_selected(listing, &rows->job, "");
    job_rows_keep(rows, wants_step, &(struct choice){listing, rows});
    for (size_t i = 0; listing->truncate && i <= rows->count; i++)
        row_truncate(i < rows->count ? &rows->steps[i] : &rows->job, listing->since,
                     MIN(listing->until, listing->now));
    if (listing->keys.count > 0)
        hold(printer, rows);
    else
        print_job(printer, rows);
    return 0;
}

static int take_page(struct printer *printer, const json_t *jobs, struct errmsg *err)
{
    int result = 0;

    for (size_t i = 0; i < json_array_size(jobs) && result == 0; i++) {
        struct job_rows rows = {0};

        if (job_rows_parse(&rows, jat_text(jobs, i), printer->listing->now))
            result = take_job(printer, &rows, err);
        else
            result = errmsg_set(err, "the server's answer makes no sense; it may need an upgrade");
        job_rows_clear(&rows);
    }
    return result;
}

/* Asks for the fields of `jobs`, if any, and meanwhile takes the page before. */
static int take_json_page(struct printer *printer, const json_t *jobs, struct errmsg *err)
{
    struct link_task *before = printer->coming;

    printer->coming = json_array_size(jobs) > 0
                          ? ask_for_fields(&printer->link, printer->listing->filter, jobs)
                          : NULL;
    if (!before)
        return 0;

    json_auto_t *page = link_task_finish(before, err);

    if (!page)
        return -1;
    json_decref(printer->fields);
    printer->fields = json_incref(page);
    return take_page(printer, json_object_get(page, "jobs"), err);
}

/* The places break ties, so that equal jobs keep sacct's order. */
static int by_keys(const void *a, const void *b, void *context)
{
    const struct printer *printer = context;
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    int order = columns_compare(&printer->listing->keys, &printer->held[first].job,
                                &printer->held[second].job);

    return order ? order : (first > second) - (first < second);
}

static void print_held(struct printer *printer)
{
    AUTO_FREE size_t *places = xcalloc(printer->count + 1, sizeof *places);

    for (size_t i = 0; i < printer->count; i++)
        places[i] = i;
    qsort_r(places, printer->count, sizeof *places, by_keys, printer);
    for (size_t i = 0; i < printer->count; i++)
        print_job(printer, &printer->held[places[i]]);
}

static void explain_nothing(struct printer *printer)
{
    const struct listing *listing = printer->listing;
    char since[FIGURE_SIZE];
    char what[256];

    show_time(since, listing->since);
    if (listing->selectors && listing->since == 0 && listing->until == INT64_MAX)
        format_into(what, sizeof what, "no such job has started under sjoule");
    else if (listing->until == INT64_MAX)
        format_into(what, sizeof what, "no jobs found from %s on (see -S)", since);
    else if (listing->until == listing->since + 1)
        format_into(what, sizeof what, "no jobs found at %s (see -S and -E)", since);
    else
        format_into(what, sizeof what, "no jobs found from %s to %s", since,
                    show_time(FIGURE, listing->until));
    explain_empty(&listing->output, &printer->link, listing->filter, what);
    if (jhas(listing->filter, "sluids"))
        fputs("sjoule: before Slurm 25.11, it learns SLUIDs only from sjoule import\n",
              listing->output.notes);
}

static int print_pages(struct printer *printer, struct errmsg *err)
{
    const struct listing *listing = printer->listing;
    bool as_json = listing->output.form == FORM_JSON;

    for (bool first = true, more = true; more; first = false) {
        json_t *request = json_copy(listing->filter);

        if (as_json)
            json_object_del(request, "steps"); /* they come with the fields */

        json_auto_t *page = link_ask(&printer->link, "jobs", request, err);

        if (!page)
            return -1;
        if (first && as_json)
            fputs("{\"jobs\":[", printer->table.out);
        else if (first && !listing->output.no_header)
            columns_print_header(&listing->columns, &printer->table);

        int result =
            (as_json ? take_json_page : take_page)(printer, json_object_get(page, "jobs"), err);

        more = jhas(page, "next") && fflush(printer->table.out) == 0;
        json_object_update(listing->filter, json_object_get(page, "next"));
        if (result < 0)
            return -1;
    }
    if (take_json_page(printer, NULL, err) < 0)
        return -1;
    print_held(printer);
    if (as_json)
        fputs(printer->printed ? "\n]}\n" : "]}\n", printer->table.out);
    if (printer->printed == 0)
        explain_nothing(printer);
    if (printer->table.style == TABLE_ALIGNED && !listing->output.no_header &&
        columns_hide_age(&listing->columns)) {
        fflush(printer->table.out);
        running_note_print(&printer->running, listing->output.notes);
    }
    if (printer->doubted && listing->output.form == FORM_TEXT && listing->columns.marks_sources) {
        fflush(printer->table.out);
        fprintf(listing->output.notes,
                "sjoule: the energy of %zu job%s is in doubt (?); sjoule eff JOB says why\n",
                printer->doubted, plural((double)printer->doubted));
    }
    return 0;
}

int job_list(const struct listing *listing, struct errmsg *err)
{
    const struct output *output = &listing->output;
    struct printer printer = {
        listing, .table = {output->out, output->style, output->delimiter, listing->trim}};
    bool good = link_open(&printer.link, err) == 0;

    if (good)
        link_choose_clusters(&printer.link, listing->filter);
    good = good && check_users(&printer.link, listing->filter, err) == 0 &&
           print_pages(&printer, err) == 0;
    for (size_t i = 0; i < printer.count; i++)
        job_rows_clear(&printer.held[i]);
    free(printer.held);
    if (printer.coming)
        json_decref(link_task_finish(printer.coming, &(struct errmsg){0}));
    json_decref(printer.fields);
    return good ? 0 : -1;
}

void job_list_release(struct listing *listing)
{
    json_decref(listing->filter);
    json_decref(listing->selectors);
    free(listing->columns.items);
    free(listing->keys.items);
}
