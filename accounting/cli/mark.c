/* mark.c - name a job script's phases, and declare its work */
#include "accounting/cli/commands.h"

#include "accounting/marks/channel.h"
#include "common/util.h"

enum { END = OPTION_OWN, FLOPS, WORK, PRECISION, UNIT };

static const struct argp_option options[] = {
    {"end", END, .doc = "end the current phase, and begin none"},
    {"flops", FLOPS, "N", .doc = "add N FLOPs to the current phase, before it ends"},
    {"precision", PRECISION, "NAME",
     .doc = "of those FLOPs: FP64, FP32, TF32, FP16, BF16, FP8 or FP4"},
    {"work", WORK, "N", .doc = "add N units of work to the current phase"},
    {"unit", UNIT, "NAME", .doc = "of that work, such as frames"},
    {0},
};

static const struct syntax syntax = {
    .forms = "[NAME]",
    .help = "In a job script: end the current phase, and begin the one called NAME. "
            "A slash nests it, as in train/epoch. Outside a job it does nothing.",
    .options = options,
};

/* Only if the pipe is full. No later mark could put this one right, or count it. */
enum { PATIENCE_MS = 200 };

struct request {
    const char *name; /* empty for none; NULL to stay in the current phase */
    double amounts[2];
    const char *texts[2];
};

static bool parse_amount(const char *text, double *amount)
{
    char *end;

    *amount = strtod(text, &end);
    return end > text && !*end && *amount >= 0 && *amount < MARK_LARGEST_AMOUNT;
}

static void send_marks(const struct request *request)
{
    struct channel channel;
    bool sent = true;

    if (request->name)
        note_write(request->name);
    channel_open(&channel);
    if (channel.fd < 0)
        return;
    for (int i = 0; i < 2; i++) {
        struct mark mark = {.kind = i ? MARK_WORK : MARK_FLOPS, .amount = request->amounts[i]};

        if (mark.amount > 0)
            sent &= channel_send(&channel, &mark, request->texts[i], PATIENCE_MS);
    }
    if (request->name)
        sent &=
            channel_send(&channel, &(struct mark){.kind = MARK_SCRIPT}, request->name, PATIENCE_MS);
    if (!sent)
        fputs("sjoule: the mark was dropped: this job's pipe to sjouled is full\n", stderr);
}

int mark_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    struct request request = {
        .name = line.given[END] ? "" : line.operands[0],
        .texts = {line.given[PRECISION], line.given[UNIT]},
    };

    for (int key = FLOPS; key <= WORK; key++) {
        if (line.given[key] && !parse_amount(line.given[key], &request.amounts[key - FLOPS]))
            return usage_error(argv[0], "\"%s\" is not a count such as 5000 or 2.5e15",
                               line.given[key]);
    }
    if (line.count > !line.given[END])
        return usage_error(argv[0], "give one name, in quotes if it has blanks, or else --end");
    if (!request.name && !line.given[FLOPS] && !line.given[WORK])
        return usage_error(argv[0], "give a name, --end, --flops or --work");
    send_marks(&request);
    return EXIT_SUCCESS;
}
