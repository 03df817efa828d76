\echo Use "CREATE EXTENSION matview_ch" to load this file. \quit

-- Made here and not named in the control file: installation then fails rather
-- than adopt a schema that another role made, and DROP EXTENSION removes it.
CREATE SCHEMA matview_ch;
GRANT USAGE ON SCHEMA matview_ch TO PUBLIC;
COMMENT ON SCHEMA matview_ch IS 'materialized views in the style of ClickHouse';

SET LOCAL search_path = pg_catalog, pg_temp;

