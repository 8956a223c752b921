/* helper.h - which sjoule-slurm to run. There is one for each Slurm release. */
#ifndef SJOULE_SLURM_HELPER_H
#define SJOULE_SLURM_HELPER_H

/* A link in RunDir, which the plugin points at the helper that was built with it. */
#define RUNDIR_HELPER "sjoule-slurm"

/* Call this before any thread starts. */
void slurm_helper_init(const char *run_dir);
/* That link, or the installed default until a job has run. */
const char *slurm_helper_path(void);

#endif
