-- Events that are sampled, and not counted all the time, give estimates.

ALTER TABLE part_work ADD COLUMN cpu_sampled_us float8 NOT NULL DEFAULT 0;
ALTER TABLE part_counters ADD COLUMN sampled boolean NOT NULL DEFAULT false;

-- Release 1 counted these four all the time, and sampled the others.
UPDATE part_counters SET sampled = true
WHERE name NOT IN ('cycles', 'instructions', 'cache_misses', 'flops');
