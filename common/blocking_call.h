/* blocking_call.h - work that may never return, on a thread that its owner can walk away from */
#ifndef SJOULE_BLOCKING_CALL_H
#define SJOULE_BLOCKING_CALL_H

#include <stdbool.h>
#include <stdint.h>

struct blocking_call;

/* The call owns `data`, and passes it to `dispose` in the end. The owner may touch it only while
 * the call is not at work. `what` names the thing that it may hang on. */
struct blocking_call *blocking_call_create(const char *what, void (*work)(void *),
                                           void (*dispose)(void *), void *data);
/* Never waits. Accepts NULL. */
void blocking_call_release(struct blocking_call *call);

/* Runs the work once more. The last run must have ended. */
void blocking_call_start(struct blocking_call *call);
/* False if it is still at work at the mono_us() deadline, which may be in the past. */
bool blocking_call_wait(struct blocking_call *call, int64_t deadline);

/* Whether a released call still hangs on `what`. Whoever tries again and again asks first, so
 * that threads do not pile up. */
bool blocking_call_hangs_on(const char *what);

#endif
