-- Imported energy that a collector measured too. It did not know of the job, and took it for idle.

-- It has been taken out of node_quarters.idle_uj.
CREATE TABLE imported_idle (
    run_id bigint REFERENCES runs,
    cluster text NOT NULL,
    node text,
    quarter timestamptz,
    node_us bigint NOT NULL,
    uj bigint NOT NULL,
    PRIMARY KEY (run_id, node, quarter)
);
CREATE INDEX ON imported_idle (cluster, node, quarter);
SELECT protect('imported_idle', 'false');

CREATE INDEX ON runs (cluster, until_time) WHERE imported;

-- 'overlap' has that energy and its time, which are in both 'metered' and 'imported', as negatives.
ALTER TABLE holders
    DROP CONSTRAINT holders_kind_check,
    ADD CONSTRAINT holders_kind_check
        CHECK (kind IN ('job', 'imported', 'metered', 'idle', 'ghost', 'unread', 'overlap'));
