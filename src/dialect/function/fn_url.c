/*
 * fn_url.c
 *    URLs and addresses.
 */
#include "postgres.h"

#include "dialect/function/function.h"

/* The part of a URL that a pattern's group matches. */
#define PART(name, pattern)                                                                        \
	{                                                                                              \
		name, "S", NULL, "coalesce(substring(%v, '" pattern "'), '')", &ch_string, HIDES_NULL      \
	}

/* Without the part that it matches. */
#define CUT(name, pattern)                                                                         \
	{                                                                                              \
		name, "S", NULL, "regexp_replace(%v, '" pattern "', '')", &ch_string                       \
	}

const ChFunction ch_url_functions[] = {
	{"domain", "S", NULL, "matview_ch.url_domain(%v)", &ch_string},
	{"path", "S", NULL, "matview_ch.url_path(%v)", &ch_string},
	{"extractURLParameter", "SS", NULL, "matview_ch.url_parameter(%v, %v)", &ch_string},
	{"decodeURLComponent", "S", NULL, "matview_ch.url_decode(%v)", &ch_string},
	{"domainWithoutWWW", "S", NULL, "regexp_replace(matview_ch.url_domain(%v), '^www[.]', '')",
	 &ch_string},
	{"topLevelDomain", "S", NULL,
	 "coalesce(substring(matview_ch.url_domain(%v), '[.]([^.0-9][^.]*)$'), '')", &ch_string,
	 HIDES_NULL},
	{"port", "S", NULL, "matview_ch.url_port(%v)", &ch_uint16},
	PART("protocol", "^([A-Za-z][A-Za-z0-9+.-]*):...."),
	PART("pathFull", "^[^/]*(?://[^/]*|(?!//))(/.*)"),
	PART("queryString", "[?]([^#]*)"),
	PART("fragment", "#(.*)"),
	PART("queryStringAndFragment", "(?:[?]|(?=#[^?]*$))(.*)"),
	{"cutWWW", "S", NULL, "regexp_replace(%v, '^([^/]*//(?:[^/@]*@)?|(?=[^/]*$))www[.]', '\\1')",
	 &ch_string},
	{"encodeURLComponent", "S", NULL, "matview_ch.url_encode(%v)", &ch_string},
	CUT("cutQueryString", "[?][^#]*"),
	CUT("cutFragment", "#.*"),
	CUT("cutQueryStringAndFragment", "[?].*|#[^?]*$"),
	{"isIPAddressInRange", "SS", NULL, "(%a::inet <<= %a::inet)", &ch_uint8, IS_STABLE, BOOLOID},
	{NULL},
};
