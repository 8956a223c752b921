-- A batch adds to most of the rows on a page. With room for that, it touches no index.
ALTER TABLE usage_spans SET (fillfactor = 45);
