/* unknown_names.c - names in a filter that the server does not know, and their nearest spellings */
#include "accounting/reports/server_link.h"

#include "common/slurm/site.h"
#include "common/text.h"
#include "common/util.h"

#include <pwd.h>
#include <string.h>

enum { MOST_LOCAL_USERS = 20000, MOST_CHECKED = 8, MOST_NAMED = 6 };

struct guess {
    const char *wanted;
    size_t distance;
    char name[80];
};

static void consider(struct guess *guess, const char *name)
{
    size_t distance = name ? text_distance(guess->wanted, name) : SIZE_MAX;

    if (distance < guess->distance) {
        guess->distance = distance;
        format_into(guess->name, sizeof guess->name, "%s", name);
    }
}

/* Among the names in the caller's sight. The distance is 0 if only the case differs. */
static int guess_name(struct link *link, const char *of, const char *wanted, struct guess *guess,
                      struct errmsg *err)
{
    json_auto_t *names =
        link_ask(link, "names", json_pack("{ss ss}", "of", of, "like", wanted), err);

    *guess = (struct guess){wanted, strlen(wanted) > 3 ? 3 : 2, ""};
    for (size_t i = 0; i < json_array_size(names); i++)
        consider(guess, jat_text(names, i));
    return names ? 0 : -1;
}

static void consider_local_users(struct guess *guess)
{
    const struct passwd *entry;

    setpwent();
    for (int i = 0; i < MOST_LOCAL_USERS && (entry = getpwent()); i++)
        consider(guess, entry->pw_name);
    endpwent();
}

int check_users(struct link *link, const json_t *filter, struct errmsg *err)
{
    const json_t *users = json_object_get(filter, "users");
    struct guess guess;
    uid_t uid;

    for (size_t i = 0; i < json_array_size(users); i++) {
        const char *name = jat_text(users, i);

        if (user_lookup(name, &uid, err) == 0)
            continue;
        if (guess_name(link, "user", name, &guess, err) < 0)
            return -1;
        if (strcmp(guess.name, name) == 0)
            continue;
        consider_local_users(&guess);
        return errmsg_set(err, "Invalid user id: %.60s is no user here, and has no jobs%s%s%s%s",
                          name, link->sees_all ? "" : " that you may see",
                          guess.name[0] ? "; did you mean " : "", guess.name,
                          guess.name[0] ? "?" : "");
    }
    return 0;
}

static void note_unknown(FILE *notes, struct link *link, const json_t *names, const char *of)
{
    struct guess guess;
    struct errmsg err;

    for (size_t i = 0; i < MIN(json_array_size(names), (size_t)MOST_CHECKED); i++) {
        const char *name = jat_text(names, i);

        if (guess_name(link, of, name, &guess, &err) < 0 || guess.distance == 0)
            continue;
        print_folded(notes, "sjoule: ",
                     SAY("no job%s has the %s \"%.60s\"%s%s%s",
                         link->sees_all ? "" : " that you may see", of, name,
                         guess.name[0] ? "; did you mean " : "", guess.name,
                         guess.name[0] ? "?" : ""));
    }
}

const char *say_accounts(struct phrase *phrase, const json_t *names)
{
    size_t count = json_array_size(names);
    size_t shown = count > MOST_NAMED ? MOST_NAMED - 1 : count;

    say(phrase, "the account%s", plural((double)count));
    for (size_t i = 0; i < shown; i++)
        say(phrase, "%s %.60s", i == 0 ? "" : i + 1 == count ? " and" : ",", jat_text(names, i));
    return shown < count ? say(phrase, " and %zu more", count - shown) : phrase->text;
}

static const char *say_sight(struct phrase *phrase, struct link *link, const json_t *filter)
{
    struct errmsg err;

    if (link->sees_all)
        return phrase->text;

    json_auto_t *accounts = link_ask(link, "names", json_pack("{ss}", "of", "coordinated"), &err);

    if (!json_array_size(accounts))
        return say(phrase, "%s", accounts ? "; you see only your own" : "");
    say(phrase, jhas(filter, "uids") && !jhas(filter, "users")
                    ? "; that is of your own, and -a adds those in or below "
                    : "; you see your own, and those in or below ");
    return say_accounts(phrase, accounts);
}

void explain_empty(const struct output *output, struct link *link, const json_t *filter,
                   const char *what)
{
    static const char *const lists[][2] = {{"clusters", "cluster"},
                                           {"accounts", "account"},
                                           {"partitions", "partition"},
                                           {"tags", "tag"}};
    struct phrase line = {0};

    fflush(output->out);
    say(&line, "%s", what);
    say_sight(&line, link, filter);
    text_make_printable(line.text);
    fprintf(output->notes, "sjoule: %s\n", line.text);
    for (size_t i = link->local_only; i < COUNT_OF(lists); i++)
        note_unknown(output->notes, link, json_object_get(filter, lists[i][0]), lists[i][1]);
    for (EACH_ITEM(state, json_object_get(filter, "states"))) {
        if (strcmp(json_string_value(state), "PENDING") == 0)
            fputs("sjoule: it learns of a job when that starts; squeue shows those that wait\n",
                  output->notes);
    }
}
