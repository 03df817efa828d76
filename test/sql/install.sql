-- The extension owns its schema, so dropping it leaves nothing behind.
BEGIN;
SET LOCAL client_min_messages = warning;
DROP EXTENSION matview_ch CASCADE;
SELECT to_regnamespace('matview_ch') IS NULL AS schema_is_gone;
CREATE EXTENSION matview_ch;
ROLLBACK;
