-- For each cluster's `metered` holder and UTC day: no quarter-hour of it has more energy than this.
CREATE TABLE day_peaks (
    holder_id integer,
    day timestamptz,
    most_uj numeric NOT NULL,
    PRIMARY KEY (holder_id, day)
);

SELECT protect('day_peaks', 'false');
