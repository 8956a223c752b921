#include "accounting/render/job_text.h"

#include "common/util.h"

#include <math.h>
#include <string.h>

/* The record of a job's start may cover a moment of it, which says little. */
enum { FIRST_RECORD_S = 5 };

const char *say_members(struct phrase *phrase, const json_t *job)
{
    if (jget_int(job, "jobs") > 1)
        say(phrase, "%.0f %s", jget_number(job, "jobs"),
            jhas(job, "array_job_id") ? "tasks" : "components");
    else if (jget_int(job, "runs") > 1)
        say(phrase, "%.0f runs", jget_number(job, "runs"));
    return phrase->text;
}

static int64_t listed_s(const json_t *job)
{
    return llround(
        jget_number(job, jhas(job, "slurm_elapsed_s") ? "slurm_elapsed_s" : "elapsed_s"));
}

const char *say_elapsed(struct phrase *phrase, const json_t *job)
{
    return say(phrase, "%s%s", show_elapsed(FIGURE, listed_s(job)),
               !jget_bool(job, "final")    ? " so far"
               : jget_int(job, "runs") > 1 ? " in all"
                                           : "");
}

const char *say_energy(struct phrase *phrase, const json_t *job)
{
    double joules = jget_number(job, "energy_j");
    double seconds = jget_number(job, "elapsed_s");
    double apart_s = fabs(seconds - (double)listed_s(job));

    say(phrase, "%s", show_energy(FIGURE, joules));
    if (!(seconds > 0))
        return phrase->text;
    say(phrase, ", mean %s%s", show_power(FIGURE, joules / seconds),
        jget_int(job, "jobs") > 1 ? " a run" : "");
    if (awaits_first_record(job) && apart_s > 1)
        say(phrase, " over its first %.1f s", seconds);
    if (jhas(job, "energy_age_s"))
        say(phrase, ", as of %s ago", show_age(FIGURE, jget_number(job, "energy_age_s")));
    else if (apart_s > 0.5 && apart_s > 0.01 * seconds && !jtext_is(job, "source", "imported"))
        say(phrase, " over the %.1f s from prolog to epilog", seconds);
    return phrase->text;
}

const char *say_no_energy(struct phrase *phrase, const json_t *job)
{
    if (jhas(job, "energy_doubt"))
        return say(phrase, "unknown: %s", jget_text(job, "energy_doubt"));
    if (jtext_is(job, "source", "imported"))
        return say(phrase, "unknown: sacct had none");
    if (awaits_first_record(job))
        return say(phrase, "not known yet: its nodes have yet to send their first record");
    if (jget_number(job, "coverage_pct") >= 100)
        return say(phrase, "unknown: what it held has no meter");
    return say(phrase, "unknown: no meter gave a reading%s",
               jget_bool(job, "final") ? "" : " so far");
}

bool awaits_first_record(const json_t *job)
{
    return jhas(job, "energy_age_s") && jget_number(job, "elapsed_s") < FIRST_RECORD_S;
}

const char *show_age(char out[FIGURE_SIZE], double seconds)
{
    if (seconds < 99.5)
        format_into(out, FIGURE_SIZE, "%.0f s", seconds);
    else if (seconds < 99.5 * 60)
        format_into(out, FIGURE_SIZE, "%.0f min", seconds / 60);
    else
        format_into(out, FIGURE_SIZE, "%.0f h", seconds / 3600);
    return out;
}

const char *say_power_now(struct phrase *phrase, const json_t *now)
{
    const char *age = show_age(FIGURE, jget_number(now, "age_s"));

    if (jhas(now, "power_w"))
        return say(phrase, "%s (%s, %s ago)", show_power(FIGURE, jget_number(now, "power_w")),
                   text_or(now, "source", "measured"), age);
    if (jget_int(now, "nodes_heard") > 0 && jget_int(now, "nodes_heard") == jget_int(now, "nodes"))
        return say(phrase, "not known: what it holds has no meter");
    if (jget_int(now, "nodes_heard") > 0)
        return say(phrase, "not known: only %.0f of its %.0f nodes %s a fresh reading",
                   jget_number(now, "nodes_heard"), jget_number(now, "nodes"),
                   jget_int(now, "nodes_heard") == 1 ? "has" : "have");
    if (jhas(now, "age_s"))
        return say(phrase, "not known: there is no fresh reading of its meters");
    return say(phrase, "not known yet: no live reading has come");
}

const char *say_sources(struct phrase *phrase, const json_t *job)
{
    static const char *const names[] = {"measured", "shared", "estimated"};
    double all_j = jget_number(job, "energy_j");
    double shared_j = jget_number(job, "shared_j");
    double estimated_j = jget_number(job, "estimated_j");
    const double joules[] = {all_j - shared_j - estimated_j, shared_j, estimated_j};
    const char *before = "";
    int kinds = 0;

    if (jtext_is(job, "source", "imported"))
        return say(phrase, "imported from sacct");
    /* As for the label, 1% is too little to mention. */
    for (size_t i = 0; i < COUNT_OF(names); i++)
        kinds += 100 * joules[i] > all_j;
    if (kinds < 2)
        say(phrase, "%s", text_or(job, "source", "unknown"));
    for (size_t i = 0; kinds > 1 && i < COUNT_OF(names); i++) {
        if (100 * joules[i] > all_j) {
            say(phrase, "%s%s %s", before, show_share(FIGURE, joules[i], all_j), names[i]);
            before = ", ";
        }
    }
    return phrase->text;
}

/* Many nodes have no meter for their memory, and some have one only for their GPUs. */
static const char *metered_parts(const json_t *job)
{
    bool cpu = jhas(job, "cpu_j");
    bool gpu = jhas(job, "gpu_j");

    if (jget_number(job, "other_j") > 0 || (!cpu && !gpu))
        return "CPU, memory and GPUs";
    if (jhas(job, "mem_j"))
        return gpu ? "CPU, memory and GPUs" : "CPU and memory only";
    return !cpu ? "GPUs only" : gpu ? "CPU and GPUs only" : "CPU only";
}

const char *say_basis(struct phrase *phrase, const json_t *job)
{
    double error_j = jget_number(job, "estimate_error_j");

    say_sources(phrase, job);
    if (jtext_is(job, "source", "imported"))
        return phrase->text;
    if (jtext_is(job, "source", "estimated") && error_j > 0)
        say(phrase, " (the total may be %s off)",
            show_share(FIGURE, error_j, jget_number(job, "energy_j")));
    else if (jtext_is(job, "source", "shared"))
        say(phrase, " (its part of the node's meters)");
    if (jtext_is(job, "scope", "node"))
        say(phrase, "; includes fans and power supply");
    else
        say(phrase, "; %s, without fans and power supply", metered_parts(job));
    if (jhas(job, "coverage_pct") && jget_number(job, "coverage_pct") < 100)
        say(phrase, "; its meters' readings are only %s%% complete",
            show_percent(FIGURE, jget_number(job, "coverage_pct")));
    return phrase->text;
}

const char *say_doubt(struct phrase *phrase, const json_t *job)
{
    if (!jhas(job, "energy_doubt"))
        return phrase->text;
    if (jget_int(job, "runs") > 1)
        say(phrase, "in %.0f of its %.0f runs: ", jget_number(job, "doubted_runs"),
            jget_number(job, "runs"));
    return say(phrase, "%s", jget_text(job, "energy_doubt"));
}

const char *show_source(char out[FIGURE_SIZE], const char *source, double estimated_j,
                        double energy_j, bool doubted)
{
    const char *mark = doubted ? "?" : "";
    bool estimated = source && strcmp(source, "estimated") == 0;

    if (estimated && estimated_j > 0 && estimated_j < 0.99 * energy_j)
        format_into(out, FIGURE_SIZE, "%s est.%s", show_share(FIGURE, estimated_j, energy_j), mark);
    else
        format_into(out, FIGURE_SIZE, "%s%s",
                    estimated && doubted ? "all est."
                    : source             ? source
                                         : "",
                    mark);
    return out;
}

const char *show_cei(char out[FIGURE_SIZE], double gflop_per_j)
{
    if (gflop_per_j >= 1e-3 && gflop_per_j < 1e6)
        return show_rounded(out, gflop_per_j, 3);
    format_into(out, FIGURE_SIZE, "%.3g", gflop_per_j);
    return out;
}

static void say_peers(struct phrase *phrase, const json_t *cei)
{
    double peers = jget_number(cei, "peers");

    say(phrase, "%s other ", peers > 0 ? SAY("%.0f", peers) : "no");
    if (jhas(cei, "precision"))
        say(phrase, "%s job%s", jget_text(cei, "precision"), plural(peers));
    else
        say(phrase, "job%s of mixed or unknown precision", plural(peers));
    say(phrase, " on %s", text_or(cei, "hardware", "this hardware"));
}

const char *say_cei(struct phrase *phrase, const json_t *cei)
{
    double own = jget_number(cei, "cei_gflop_per_j");
    bool fixed = jget_bool(cei, "fixed_tiers");

    say(phrase, "compute energy intensity of %s GFLOP/J (%s%s%s FLOPs).", show_cei(FIGURE, own),
        jget_text(cei, "flops_source"), jhas(cei, "precision") ? " " : "",
        text_or(cei, "precision", ""));
    if (fixed && jhas(cei, "cei_tier"))
        say(phrase, " %s on the site's fixed scale.", jget_text(cei, "cei_tier"));
    if (jhas(cei, "median_gflop_per_j")) {
        say(phrase, " %s %s times the median of ",
            fixed ? "That is" : SAY("%s:", jget_text(cei, "cei_tier")),
            show_rounded(FIGURE, own / jget_number(cei, "median_gflop_per_j"), 2));
        say_peers(phrase, cei);
        if (jhas(cei, "above_pct"))
            say(phrase, ", and above %.0f%% of them", floor(jget_number(cei, "above_pct")));
        say(phrase, ".");
    } else if (jhas(cei, "peers") && !fixed) {
        say(phrase, " It has no grade yet: that takes five like jobs, and the site has ");
        say_peers(phrase, cei);
        say(phrase, ".");
    }
    return phrase->text;
}

const char *say_power_limit(struct phrase *phrase, const json_t *totals)
{
    double limited_us = jget_number(totals, "limited_us");

    return say(phrase,
               "the cluster's power limit held it back for %s, with its GPUs or CPUs limited to %s "
               "below their usual limit on average",
               show_elapsed(FIGURE, llround(limited_us / 1e6)),
               show_share(FIGURE, jget_number(totals, "cut_us"), limited_us));
}
