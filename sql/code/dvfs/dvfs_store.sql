-- Storing the evidence and the decisions of frequency control.

CREATE OR REPLACE FUNCTION store_dvfs(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (records @? '$[*].dvfs' OR records @? '$[*].decisions') THEN
        RETURN;
    END IF;
    DELETE FROM part_dvfs WHERE part_id = ANY (ARRAY(SELECT part FROM items(records, 'dvfs')));
    INSERT INTO part_dvfs
    SELECT DISTINCT ON (i.part) d.*
    FROM items(records, 'dvfs') i
    CROSS JOIN jsonb_populate_record(NULL::part_dvfs,
                                     i.item || jsonb_build_object('part_id', i.part)) d
    ORDER BY i.part, i.place DESC;

    INSERT INTO decisions (part_id, decided_at, action, khz, phase, detail)
    SELECT i.part, from_us(d.at_us), d.action, d.khz, d.phase, d.detail
    FROM items(records, 'decisions') i
    CROSS JOIN jsonb_to_record(i.item) AS d (at_us bigint, action text, khz integer, phase integer,
                                             detail text)
    ORDER BY i.place, d.at_us;
END
$$;

REVOKE ALL ON FUNCTION store_dvfs FROM PUBLIC;

SELECT call_at_ingest('store_dvfs');
