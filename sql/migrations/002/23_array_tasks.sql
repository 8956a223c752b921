-- Finding one task of a large array. Tasks that were imported without JobIDRaw all have its job id.
DROP INDEX runs_array_job_id_idx;
CREATE INDEX ON runs (array_job_id, array_task_id) WHERE array_job_id IS NOT NULL;
