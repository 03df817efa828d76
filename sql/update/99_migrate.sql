-- What users have stored.  This comes last, since it needs all of the above.

SELECT matview_ch.migrate();
