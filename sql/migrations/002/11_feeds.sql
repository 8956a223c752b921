-- The feed that last gave a cluster its prices, and the one for its intensities.
CREATE TABLE feeds (
    cluster text,
    kind text,
    feed text NOT NULL,
    since timestamptz NOT NULL, -- earlier tariffs are not the feed's to replace
    fetched_until timestamptz NOT NULL, -- every page before this time has been fetched
    PRIMARY KEY (cluster, kind)
);

SELECT protect('feeds', 'false');
