/* pmu_turns.c - sample events in short turns, and leave their counters free in between */
#include "accounting/sensors/perf/pmu_state.h"

#include "common/clock.h"
#include "common/util.h"

#include <stdlib.h>

#define TURN (20 * MILLISECOND)
/* The mean pause between rounds. It varies by half, so that it keeps no step with a job's loop. */
#define PAUSE SECOND
#define SHORTEST_PAUSE (250 * MILLISECOND)
#define PEAK_KEPT 0.8
#define BUSIER 10

enum { ROUNDS_TO_A_VISIT = 4, MOST_STARVED_ROUNDS = 3 };

static void open_lasting(struct pmu *pmu)
{
    struct pmu_turns *turns = &pmu->turns;

    turns->lasting_sets =
        pmu_sets_fill(pmu, turns->lasting, 0, pmu->steady_terms, pmu->main_terms, turns->room);
}

void pmu_turns_open(struct pmu *pmu, int spare)
{
    /* With one counter left even during a turn, `perf record` loses no sample. */
    pmu->turns.room = spare > 2 ? spare - 1 : spare;
    pmu->turns.due = 0;
    open_lasting(pmu);
}

void pmu_turns_close(struct pmu *pmu)
{
    struct pmu_turns *turns = &pmu->turns;

    pmu_set_close(pmu, &turns->visitor);
    while (turns->lasting_sets > 0)
        pmu_set_close(pmu, &turns->lasting[--turns->lasting_sets]);
    free(turns->marks);
    *turns = (struct pmu_turns){.due = NEVER, .chance = turns->chance};
}

static double base_of(const struct pmu *pmu, int64_t now)
{
    return pmu->steady_terms > 0 ? pmu->totals[CYCLES_TERM].value : (double)now;
}

void pmu_turns_rebase(struct pmu *pmu, int64_t now)
{
    for (EACH_OF(total, pmu->totals, pmu->table.count)) {
        total->has_rate = false;
        total->peak_pace = 0;
        total->reached = base_of(pmu, now);
    }
}

/* Between its turns an event keeps its rate. Its first rate also stands for the time before. */
static void extend(struct pmu_total *total, double base)
{
    if (total->has_rate && base > total->reached) {
        total->value += total->rate * (base - total->reached);
        total->reached = base;
    }
}

/* The rates of a job at rest say nothing about it once it has set to work. */
static void hasten_if_busier(struct pmu *pmu, int64_t now)
{
    struct pmu_turns *turns = &pmu->turns;
    double gain = base_of(pmu, now) - turns->seen_base;

    if (turns->seen_at && turns->lasting_sets > 0 && !turns->current && !turns->starved &&
        gain > BUSIER * pmu->totals[turns->lasting->terms[0]].peak_pace *
                   (double)(now - turns->seen_at))
        turns->due = MIN(turns->due, turns->began + SHORTEST_PAUSE);
    turns->seen_base = base_of(pmu, now);
    turns->seen_at = now;
}

void pmu_turns_extend(struct pmu *pmu, int64_t now)
{
    double base = base_of(pmu, now);

    for (int term = pmu->steady_terms; term < pmu->table.count; term++) {
        struct pmu_total *total = &pmu->totals[term];
        bool is_at_start = term < pmu->main_terms && (!pmu->was_read || base == total->reached);

        total->is_known = !total->is_refused && (total->has_rate || is_at_start);
        extend(total, base);
    }
    hasten_if_busier(pmu, now);
}

static void open_visitor(struct pmu *pmu)
{
    struct pmu_turns *turns = &pmu->turns;
    int choices = pmu->table.count - pmu->main_terms;
    const struct pmu_total *next = &pmu->totals[pmu->main_terms + turns->next_term];

    if (next->had_turn && turns->rounds % ROUNDS_TO_A_VISIT != 0)
        return;
    for (int tried = 0; tried < choices; tried++) {
        int term = pmu->main_terms + turns->next_term;

        if (!pmu_set_has_room(pmu, &turns->visitor, term, turns->room))
            break;
        if (!pmu->totals[term].is_refused && pmu_set_add(pmu, &turns->visitor, term) < 0) {
            /* It may only be that it does not go with these others. */
            if (turns->visitor.size > 0)
                break;
            pmu_refuse(pmu, term);
        }
        pmu->totals[term].had_turn = true;
        turns->next_term = (turns->next_term + 1) % choices;
    }
}

static void begin_turn(struct pmu *pmu, struct pmu_set *set, int64_t now)
{
    struct pmu_turns *turns = &pmu->turns;
    double base = base_of(pmu, now);
    struct pmu_gain gain;

    if (!turns->marks)
        turns->marks = xcalloc((size_t)pmu->cpu_count, sizeof *turns->marks);
    for (int i = 0; i < pmu->cpu_count; i++) {
        if (pmu->steady_sets > 0) {
            turns->marks[i] = pmu->steady->groups[i];
            pmu_group_read(&turns->marks[i], &gain);
            base += gain.values[CYCLES_TERM];
        }
        pmu_group_switch(&set->groups[i], true);
    }
    /* Up to here, and not to the next read, or each read would favour the turns just before it. */
    for (int member = 0; member < set->size; member++)
        extend(&pmu->totals[set->terms[member]], base);
    turns->current = set;
    turns->began = now;
    turns->due = now + TURN;
}

/* A turn that finds the job nearly at rest says little about its cycles, most of which fall into
 * the busy moments. So a turn counts by how busy it was. */
static void learn_rate(struct pmu_total *total, double gain, double base, int64_t length)
{
    double pace = base / (double)length;

    total->peak_pace = MAX(pace, PEAK_KEPT * total->peak_pace);
    total->rate += (gain / base - total->rate) * (total->has_rate ? pace / total->peak_pace : 1);
    total->has_rate = true;
}

static void end_turn(struct pmu *pmu, int64_t now)
{
    struct pmu_turns *turns = &pmu->turns;
    struct pmu_set *set = turns->current;
    double base = pmu->steady_sets > 0 ? 0 : (double)(now - turns->began);
    double values[PMU_GROUP_SIZE] = {0};
    double enabled_us = 0, starved_us = 0;

    for (int i = 0; i < pmu->cpu_count; i++) {
        struct pmu_gain steady, gain;

        pmu_group_switch(&set->groups[i], false);
        pmu_group_read(&turns->marks[i], &steady);
        pmu_group_read(&set->groups[i], &gain);
        enabled_us += gain.enabled_us;
        if (gain.is_starved)
            pmu_group_pass_over(&set->groups[i], &gain);
        if (gain.is_starved || steady.is_starved) {
            starved_us += gain.enabled_us;
            continue;
        }
        base += steady.values[CYCLES_TERM];
        for (int member = 0; member < set->size; member++)
            values[member] += gain.values[member];
    }

    bool is_starved = starved_us > enabled_us / 10;

    for (int member = 0; member < set->size; member++) {
        struct pmu_total *total = &pmu->totals[set->terms[member]];

        if (is_starved)
            total->has_rate = false;
        else if (base > 0)
            learn_rate(total, values[member], base, now - turns->began);
    }
    turns->was_starved |= is_starved;
    turns->current = NULL;
}

static void end_round(struct pmu *pmu, int64_t now)
{
    struct pmu_turns *turns = &pmu->turns;

    pmu_set_close(pmu, &turns->visitor);
    turns->starved = turns->was_starved ? turns->starved + 1 : 0;
    turns->was_starved = false;
    /* Something holds more counters than was reckoned with. */
    if (turns->starved >= MOST_STARVED_ROUNDS && turns->room > 1) {
        while (turns->lasting_sets > 0)
            pmu_set_close(pmu, &turns->lasting[--turns->lasting_sets]);
        turns->room /= 2;
        turns->starved = 0;
        open_lasting(pmu);
    }
    turns->chance = turns->chance * 1664525U + 1013904223U + (uint32_t)now;

    int64_t pause = PAUSE / 2 + (int64_t)(turns->chance >> 8) % PAUSE;

    /* The first round finds a job that is only starting. */
    turns->due = now + (turns->rounds++ == 0 ? pause / 4 : pause);
    turns->place = 0;
}

int64_t pmu_take_turns(struct pmu *pmu, int64_t now)
{
    struct pmu_turns *turns = &pmu->turns;

    if (turns->lasting_sets == 0 && turns->room <= 0)
        return NEVER;
    if (now < turns->due)
        return turns->due;
    if (turns->current)
        end_turn(pmu, now);

    int place = turns->place++;

    if (place == turns->lasting_sets)
        open_visitor(pmu);
    if (place < turns->lasting_sets)
        begin_turn(pmu, &turns->lasting[place], now);
    else if (place == turns->lasting_sets && turns->visitor.size > 0)
        begin_turn(pmu, &turns->visitor, now);
    else
        end_round(pmu, now);
    return turns->due;
}
