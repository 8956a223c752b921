/* hostlist.h - Slurm's compressed lists, without libslurm, whose types change between releases */
#ifndef SJOULE_HOSTLIST_H
#define SJOULE_HOSTLIST_H

/* The place of host in a list such as "a1,n[01-04,07]", counted from 0, or -1.
 * Stores the number of hosts in *count, which is 0 for a malformed list. */
long hostlist_find(const char *list, const char *host, long *count);

/* The index-th value of a list such as "72(x2),36", or -1. */
long repeat_list_at(const char *list, long index);

#endif
