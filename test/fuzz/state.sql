CREATE TABLE samples (value text);

INSERT INTO samples VALUES ('i'), ('i::int2'), ('i::int8 << 40'), ('i > 1'), ('i / 3.0'),
	('i / 3::float8'), ('i::float4'), ('i::money'), ('i::text'), ('i::text COLLATE "POSIX"'),
	('i::char(6)'), ('int4send(i)'), ('date ''2025-01-01'' + i'), ('make_time(i % 24, 0, 0)'),
	('to_timestamp(i)'), ('to_timestamp(i)::timestamp'), ('i * interval ''1 mon 1 day 1 s'''),
	('md5(i::text)::uuid'), ('inet ''10.0.0.0'' + i'), ('jsonb_build_object(i % 5, i)'), ('ARRAY[i]');

CREATE TABLE seeds (input bytea);

-- Each aggregate is tried on each sample, and most refuse some.
SET exit_on_error = off;

DO $$
DECLARE
	call text;
	state bytea;
	n int;
BEGIN
	FOR call, n IN
		SELECT DISTINCT format('%I(%s)', proname, concat_ws(', ', value, CASE pronargs WHEN 2 THEN value END)), size
		FROM pg_proc, samples, unnest(ARRAY[1, 5, 80, 3000]) size
		WHERE pronamespace = 'matview_ch'::regnamespace AND prokind = 'a'
			AND proname ~ '(?<!merge)state$' AND (size <= 5 OR value = 'i')
	LOOP
		BEGIN
			EXECUTE format('SELECT %s FROM generate_series(1, %s) i', call, n) INTO state;
			INSERT INTO seeds VALUES (substr(state, 1, length(state) - 4));
		EXCEPTION WHEN undefined_function OR ambiguous_function OR feature_not_supported THEN
			NULL;
		END;
	END LOOP;
END
$$;

SET exit_on_error = on;

DO 'BEGIN ASSERT EXISTS (TABLE seeds); END';

