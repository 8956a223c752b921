-- This file runs last, when all the public views are defined. See masks.sql.
SELECT mask_views();
