#include "accounting/dvfs/machine_dvfs.h"

#include "common/file.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <unistd.h>

int machine_dvfs_claim(const struct config *config, struct idset *cpus, char *journal, size_t size,
                       struct errmsg *err)
{
    if (dir_has_files(config->run_dir, "jobs"))
        return errmsg_set(err, "Slurm jobs are running here; use sbatch --echo-dvfs");
    journal_restore_runs(config->run_dir);
    if (dir_has_files(config->run_dir, "cpufreq"))
        return errmsg_set(
            err,
            "frequencies are already under control; if they should not be, run sjouled --restore");
    cpufreq_online_cpus(config->sys_root, cpus);
    raise_file_limit();
    format_into(journal, size, RUN_JOURNAL "%d", getpid());
    return 0;
}

static int open_job_control(struct machine_dvfs *dvfs, const struct config *config,
                            struct measure *measure)
{
    static struct cpufreq_memory memory;
    struct idset cpus;
    char journal[32];

    if (machine_dvfs_claim(config, &cpus, journal, sizeof journal, &dvfs->reason) < 0)
        return -1;
    dvfs->pmu =
        job_control_open_counters(measure->node->sensors.root_fd, &cpus, NULL, &dvfs->reason);
    if (!dvfs->pmu)
        return -1;

    measure->job_control = job_control_open(
        &(struct job_control_setup){
            .config = config,
            .ledger = measure->node->ledger,
            .job = measure->job,
            .pmu = dvfs->pmu,
            .cpus = &cpus,
            .memory = &memory,
            .journal = journal,
            .keep = dvfs->request.keep,
            .dry_run = dvfs->request.mode == DVFS_DRY_RUN,
            .nodes = 1,
            .seed = (uint64_t)getpid(),
        },
        &dvfs->reason);
    return measure->job_control ? 0 : -1;
}

void machine_dvfs_start(struct machine_dvfs *dvfs, const struct config *config,
                        struct measure *measure)
{
    if (dvfs->request.mode > DVFS_OFF && open_job_control(dvfs, config, measure) == 0)
        measure->sample_at = 0;
}

json_t *machine_dvfs_finish(struct machine_dvfs *dvfs, struct measure *measure)
{
    if (dvfs->request.mode <= DVFS_OFF)
        return NULL;

    json_t *evidence =
        measure->job_control ? job_control_evidence(measure->job_control) : json_object();

    if (!measure->job_control) {
        jset_bool(evidence, "applied", false);
        jset_text(evidence, "reason", dvfs->reason.text);
    }
    json_object_set_new(evidence, "keep", json_real(dvfs->request.keep));
    job_control_close(measure->job_control);
    measure->job_control = NULL;
    if (dvfs->pmu)
        pmu_close(dvfs->pmu);
    return evidence;
}
