-- Storing which of a run's GPUs Slurm gave it, and how many it had asked for.

CREATE OR REPLACE FUNCTION store_gpu_requests(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- A node may learn of a GPU only at the job's first step there.
    IF records @? '$[*].gpus' THEN
        UPDATE part_gpus g SET allocated = n.allocated
        FROM (SELECT part, (item ->> 'index')::integer AS gpu_index,
                     bool_or((item ->> 'allocated')::boolean) AS allocated
              FROM items(records, 'gpus') WHERE item ? 'allocated' GROUP BY 1, 2) n
        WHERE (g.part_id, g.gpu_index) = (n.part, n.gpu_index)
          AND (g.allocated IS NULL OR n.allocated > g.allocated);
    END IF;
    IF records @? '$[*].jobs[*].slurm.asked_gpus' THEN
        UPDATE runs r SET asked_gpus = (i.item -> 'slurm' ->> 'asked_gpus')::integer
        FROM items(records, 'jobs') i JOIN parts p ON p.id = i.part
        WHERE r.id = p.run_id AND r.asked_gpus IS NULL AND i.item -> 'slurm' ? 'asked_gpus';
    END IF;
END
$$;

REVOKE ALL ON FUNCTION store_gpu_requests FROM PUBLIC;

SELECT call_at_ingest('store_gpu_requests');
