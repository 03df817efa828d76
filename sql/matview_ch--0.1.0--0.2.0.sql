\echo Use "ALTER EXTENSION matview_ch UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

-- Aggregates and their states.

-- Views and state tables.

-- Jobs and their run state.

-- ClickHouse's dialect.

-- What users have stored.  This comes last, since it needs all of the above.
