-- Strings, patterns, URLs, JSON, arrays and maps at their edges.
SELECT substring('abcdef',0), substring('abcdef',0,2), substring('abcdef',2,-1), substring('abcdef',-10,6),
    substring('abcdef',-10), substring('abcdef',-2,1), substring('abcdef',-10,-2), substring('éa',3),
    substring('abc',9), position('abc',''), position('abcabc','b',3), position('éa','a'),
    replaceRegexpAll('a\nb','a.b','x'), match('a\nb','a.b'), replaceRegexpAll('abc','','-'),
    replaceRegexpAll('abc','x*','-'), replaceRegexpAll('abc','b*','-'), replaceRegexpAll('abc','b','[\\0&\\\\]'),
    extract('abc','b(x)?'), replaceRegexpAll('','^','x'), 'é' LIKE '_', replaceAll('abc','','x'), 'a\\b' LIKE 'a\\b',
    'a%' LIKE 'a\\%', lower('É'), match('a b','\\bb'), extract('k=v&z=1','k=(.*?)&\\w+'),
    extract('x GET y','(GET|POST)'), match('é','\\w'), match('A','(?i)a'), extract('a1','[[:digit:]]'),
    match('a{','a{'), match('a\nb','a$'), replaceRegexpAll('aaa','^a','b'),
    extract('http://www.a.com/x','^https?://(?:www\\.)?([^/]+)'), match('-','[\\w-]'), match('a]','[]a]'), trim('  a '), extract('a=1&b=2','(?:^|&)b=([^&]*)');
SELECT domain('www.a.com/x'), domain('//a.com'), domain('http://u:p@a.com:80/x'), domain('http://u@a.com/x'),
    domain('localhost'), domain('http://localhost/x'), domain('/a/b.c'), domain('a.b'), domain('http://a.com?x=1'),
    domain('mailto:x@y.com'), domain('http://A.com#x'), domain('a b.com'), domain('http://1.2.3.4:80'),
    domain('a.com.'), domain('a.com:80/x'),domain('http://[::1]/x'), domain('android-app://com.google.android.gm/'),
    domain('http://a.b@c/'), domain('http://a.com./'), domain('x.com?u=http://y.com'), domain('http://a_b.com'), domain('://a.com');
SELECT path('www.a.com/x?y'), path('/a/b?c'), path('http://a.com'), path('http://a.com?x=/y'), path('a'),
    path('//a.com/b#c'), path('/a//b/c'), path('a/b//c/d'), extractURLParameter('a=1&b=2','b'),
    extractURLParameter('?a=1&b=2#c=3','c'), extractURLParameter('/x?ba=1&a=%20&a=3','a'),
    extractURLParameter('/x#a=1','a'), extractURLParameter('/x?a&b=1','a'), extractURLParameter('/x?b=1?a=2','a');

    WITH '{"a":"12","b":1.9,"c":true,"d":[1,"x"],"e":null,"f":{"g": 1.50},"a":"z","h":"1.5","i":1e30,"j":-3,"k":2.0,"l":"\\u00e9\\n/"}' AS j SELECT JSONExtractInt(j,'a'),
    JSONExtractInt(j,'b'), JSONExtractInt(j,'c'), JSONExtractString(j,'b'), JSONExtractString(j,'c'),
    JSONExtractString(j,'d'), JSONExtractString(j,'e'), JSONExtractString(j,'f'), JSONExtractString(j,'d',2),
    JSONExtractInt(j,'d',-2), JSONExtractString(j,1), JSONExtractFloat(j,'a'), JSONExtractFloat(j,'c'),
    JSONExtractInt(j,'h'), JSONExtractInt(j,'i'), JSONExtractString(j,'i'), JSONExtractString(j,'k'),
    JSONExtractString(j,'l'), JSONExtractString(j,'d','1'), JSONExtractString(j,'d',0), JSONExtractString(j,'d',-5),
    JSONExtractInt('{"a":1} x','a'), JSONExtractString('{"a":{"u":"a/b"}}','a');
SELECT concat('a',1.5,toDate('2025-01-01'),[1],true), toString(['a\'b',NULL]), arrayStringConcat([1,2],','),
    arrayStringConcat(['a',NULL,'b'],','), has([1,NULL],NULL), arraySort([3,NULL,nan,1]), [1,2][0], [1,NULL][3],
    length(map('a',1)), CASE NULL WHEN NULL THEN 1 ELSE 2 END, nullIf(1,NULL), (SELECT 1), (SELECT 1 WHERE 0),
    has([],1), has([1,2],1.0), has([1],300), length([]), map('a',1.5,'b',2),
    map('a',toDate('2025-01-01'))['a'], map('a','x')['b'], mapValues(map('a',1,'b',2)), [true], [1>0],
    arraySort(['b','B','é']), ['a'][-2], map('a',NULL,'b',1), empty([]), notEmpty(map()), [1.5,2],
    splitByChar(',','a,,b'), splitByString('ab','1ab2');
SELECT toUUID(x) AS id FROM (SELECT arrayJoin(['00000000-0000-0000-ffff-000000000000','ffffffff-0000-0000-0000-000000000000']) AS x) ORDER BY id;
SELECT max(toUUID(x)), min(toUUID(x)) FROM (SELECT arrayJoin(['00000000-0000-0000-ffff-000000000000','ffffffff-0000-0000-0000-000000000000']) AS x);
SELECT toIPv4('1.2.3.4'), toIPv6('1.2.3.4'), toIPv6('2001:DB8::1'), toString(toIPv4('1.2.3.4')),
    toUInt32(toIPv4('1.2.3.4')), toIPv4('1.2.3.4') < '1.2.3.10';
SELECT JSONExtractString(j, 'b'), JSONExtractInt(j, 'n'), JSONExtractString(j, 'q"'), JSONExtractString(j, 'k')
FROM (SELECT '{"a": "\\u0000", "k\\u0000": "no", "b": "x\\ty", "n": 7, "q\\"": "z"}' AS j);
