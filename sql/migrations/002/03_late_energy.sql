-- Energy that was estimated for a GPU, and energy that a counter showed after its time was booked.

ALTER TABLE part_gpus ADD estimated_uj numeric NOT NULL DEFAULT 0;

-- It is included in used. No phase has it, since the node had already reported those.
ALTER TABLE parts ADD late tally;
