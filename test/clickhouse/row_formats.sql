-- FORMAT, out and in.
CREATE TABLE mixed (id UInt64, f Float64, d Decimal(9, 2), s String, n Nullable(String), b Bool, at DateTime64(3), a Array(String),
    m Map(String, Int8), p Tuple(x Int8, y String), e Enum8('on' = 1, 'off' = 2), w Int32 DEFAULT 42) ENGINE = MergeTree ORDER BY id;
INSERT INTO mixed VALUES (1, nan, 1.5, 'q"t\tb\\s/n\n\'é', NULL, true, '2025-01-01 10:00:00.5', ['x"', 'y\t\''], {'k': 1}, (2, 'b'), 'off', -1);
SELECT * FROM mixed FORMAT CSVWithNames;
SELECT * FROM mixed FORMAT NoSuchFormat; -- error
SELECT id, s, n, a, m, e FROM mixed FORMAT TabSeparatedWithNamesAndTypes;
SELECT * FROM mixed FORMAT JSONEachRow;
SELECT id, s, p, count() FROM mixed GROUP BY ALL FORMAT JSONCompactEachRowWithNames;
SELECT id FROM mixed WHERE 0 FORMAT TSVWithNames;
TRUNCATE TABLE mixed;
INSERT INTO mixed FORMAT JSONEachRow {"id": 18446744073709551615, "f": 1e3, "d": 0.29, "s": "é\n'), (--x", "n": null, "b": true, "unknown": [1],
  "at": "2025-01-01 10:00:00.123", "a": ["x"], "m": {"k": -1}, "p": {"y": "only"}, "e": "off"}
{"id": "2", "s": {"raw": [1, 2]}, "n": 5, "at": 1735725600123, "e": 2, "w": null, "f": null};
INSERT INTO mixed (id, s, n, a, w) FORMAT CSV
3, plain ,\N,"['a,b']",
4,"say ""hi""
there",,[],7;
INSERT INTO mixed (id, s) FORMAT CSV
s,id
detected,5;
INSERT INTO mixed FORMAT TSVWithNames
s	other	id	a	n
it's\ta\\b	x	6	['t\tab']	\N;
INSERT INTO mixed (id, m) FORMAT JSONCompactEachRow [7, {"a": 1}] [8, {}];
INSERT INTO mixed (id, a) FORMAT CSV 9,"[toString(1)]"; -- error
INSERT INTO mixed (id, s) FORMAT CSV 9; -- error
SELECT id, f, d, s, n, b, at, a, m, p, w FROM mixed ORDER BY id FORMAT TSV;
SELECT e FROM mixed WHERE id IN (2, 3) ORDER BY id;
CREATE TABLE notes (a Nullable(String) DEFAULT 'none', b String DEFAULT 'blank', p Tuple(x Int8, y String)) ENGINE = MergeTree ORDER BY tuple();
INSERT INTO notes FORMAT CSV
"\N","\N",1,""
\N,\N,2,y
,,3,"  kept "
""  ,  "",4,"a,""b"""
5" pipe,a"b"c,5,\.;
INSERT INTO notes (b) FORMAT CSV
\.
after the marker;
INSERT INTO notes (b) FORMAT TSV
\.
\d\\\'s;
INSERT INTO notes (b) FORMAT CSV "shut" and more; -- error
INSERT INTO notes (b) FORMAT CSV one,two; -- error
INSERT INTO notes FORMAT JSONEachRow [{"b": "listed"}, {"b": "too"}];
CREATE TABLE counts (k UInt8, n Int32 DEFAULT 8) ENGINE = MergeTree ORDER BY k;
INSERT INTO counts (n, k) FORMAT TSV
	1;
INSERT INTO counts FORMAT CSV
2,""
3,;
SELECT * FROM counts ORDER BY k;
SELECT * FROM notes ORDER BY p.x, b FORMAT JSONCompactEachRow;
