-- Rates with periods of their own, estimated rates, and finding a rate among years of others.

ALTER TABLE tariffs
    -- The end of each value's own period, if it was given.
    ADD price_until timestamptz,
    ADD pue_until timestamptz,
    ADD intensity_until timestamptz,
    -- Both name some of price, pue and intensity.
    ADD estimated text[] NOT NULL DEFAULT '{}', -- a forecast, or its provider's estimate
    ADD breaks text[] NOT NULL DEFAULT '{}'; -- no value follows within its period, or else a day

-- This leaves room for a row's new rates, whose update then touches no index.
ALTER TABLE tariffs SET (fillfactor = 45);

CREATE INDEX ON tariffs (cluster, valid_from) WHERE price IS NOT NULL;
CREATE INDEX ON tariffs (cluster, valid_from) WHERE pue IS NOT NULL;
CREATE INDEX ON tariffs (cluster, valid_from) WHERE intensity IS NOT NULL;
CREATE INDEX ON tariffs (cluster, valid_from) WHERE estimated <> '{}';
CREATE INDEX ON tariffs (cluster, valid_from) WHERE breaks <> '{}';
CREATE INDEX ON tariffs (cluster, valid_from) WHERE ends <> '{}';

-- A price, a PUE or an intensity on its way into the table.
CREATE TYPE tariff_value AS (
    kind text,
    valid_from timestamptz,
    value numeric,
    until timestamptz,
    flat boolean,
    estimated boolean,
    reach timestamptz, -- it replaces the stored values that begin before this
    closed boolean -- it is left out, because it would change a closed month
);
