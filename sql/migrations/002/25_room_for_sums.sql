-- A batch adds to most of the rows on a page. With room for that, it touches no index.
ALTER TABLE usage_spans SET (fillfactor = 45);
-- Each of a node's records rewrites its row.
ALTER TABLE nodes SET (fillfactor = 45);
