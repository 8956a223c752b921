#include "tests/unit/events.h"

void apply_event(struct jobs *jobs, const struct hook_event *hook)
{
    struct job_event event = job_event_decode(hook);

    jobs_apply(jobs, &event);
}
