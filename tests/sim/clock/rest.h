/* rest.h - tell when no member can do anything until the time moves */
#ifndef SIM_CLOCK_REST_H
#define SIM_CLOCK_REST_H

/* Returns once every thread of every member is blocked, and no call to an outside program is open.
 * Members that have ended are then out of the table. Exits if that does not come. */
void await_rest(void);

#endif
