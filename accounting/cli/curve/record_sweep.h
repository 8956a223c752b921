/* record_sweep.h - run a command at each CPU frequency, and write the file that `sjoule curve`
 * reads */
#ifndef SJOULE_RECORD_SWEEP_H
#define SJOULE_RECORD_SWEEP_H

/* `output` and `sys_root` may be NULL. Returns the exit status. */
int sweep_run(char **command, const char *output, const char *sys_root);

#endif
