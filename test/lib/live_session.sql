-- The settings of the tests of live views, which a new connection needs again.
SET search_path = live, matview_ch, harness;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = ISO;
SET IntervalStyle = postgres;
