CREATE TABLE seeds (input text);

SELECT matview_ch.execute($$
	CREATE TABLE t (i Int32, s String DEFAULT 'none', n Nullable(Float64), z DateTime64(3), a Array(Nullable(String)),
		m Map(String, UInt64), p Tuple(x Int8, y String))
	ENGINE = MergeTree ORDER BY i$$);

INSERT INTO seeds VALUES
	(E'01,"a""b",\\N,2025-01-01 00:00:00.5,"[''x'',NULL]","{''k'':1}",1,y\r\n2, bare ,1e3,0,[],{},2,""\n'),
	(E'1s,I\n"two\nlines",3\n\\.,4\n'),
	(E'21\ta\\tb\\\\\t\\N\t1735689600\t[''x\\'''']\t{''k'':1}\t(1,''y'')\n'),
	(E'3i\tunknown\ts\n1\tx\t\\x41\n'),
	(E'41\ta\\b\tnan\t2025-01-01\t[]\t{}\t(0,'''')\n'),
	($$5{"i": "1", "s": "\u00e9\n", "n": null, "a": ["x", null], "m": {"k": 1}, "p": {"x": 1}}, {"p": [1, "y"], "other": {}}$$),
	($$6[1, "s", 0.5, "2025-01-01T00:00:00", [], {"k": "2"}, [1, "y"]]$$);
