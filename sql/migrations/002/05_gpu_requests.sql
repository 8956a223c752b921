-- Which of the GPUs that a run pays for it had asked for.

-- A run that holds every core also pays for the GPUs that Slurm gave to nobody.
ALTER TABLE part_gpus ADD allocated boolean;

-- The GPUs that it asked for on each node, if Slurm gave it more because it got whole nodes.
ALTER TABLE runs ADD asked_gpus integer;
