/*
 * builtins_url.c
 *    The parts of URLs.
 *
 * Like ClickHouse's, these look for a few marks and validate nothing.
 */
#include "postgres.h"

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *
url_argument(FunctionCallInfo fcinfo, int position)
{
	return text_to_cstring(PG_GETARG_TEXT_PP(position));
}

static Datum
span_until(const char *start, const char *stops)
{
	return PointerGetDatum(cstring_to_text_with_len(start, strcspn(start, stops)));
}

/* A host has a dot that is not its last character.  Empty if there is none. */
static const char *
find_host(const char *host)
{
	const char *after_scheme = host + strspn(host, LETTERS "0123456789+-.");
	const char *dot = NULL;
	const char *c;

	if (strncmp(host, "//", 2) == 0)
		host += 2;
	else if (after_scheme > host && strncmp(after_scheme, "://", 3) == 0)
		host = after_scheme + 3;
	for (c = host; *c && !strchr(":/?#", *c); c++)
	{
		if (strchr(" \t<>%{}|\\^~[];=&", *c))
			return "";
		if (*c == '.')
			dot = c;
		if (*c == '@')
			host = c + 1;
	}
	return dot && dot + 1 < c ? host : "";
}

PG_FUNCTION_INFO_V1(matview_ch_url_domain);
Datum
matview_ch_url_domain(PG_FUNCTION_ARGS)
{
	return span_until(find_host(url_argument(fcinfo, 0)), ":/?#");
}

PG_FUNCTION_INFO_V1(matview_ch_url_path);
Datum
matview_ch_url_path(PG_FUNCTION_ARGS)
{
	const char *slash = strchr(url_argument(fcinfo, 0), '/');

	if (slash && slash[1] == '/')
		slash = strchr(slash + 2, '/');
	return span_until(slash ? slash : "", "?#");
}

PG_FUNCTION_INFO_V1(matview_ch_url_parameter);
Datum
matview_ch_url_parameter(PG_FUNCTION_ARGS)
{
	const char *name = url_argument(fcinfo, 1);
	size_t length = strlen(name);

	for (const char *mark = strpbrk(url_argument(fcinfo, 0), "?#"); mark;
		 mark = strpbrk(mark + 1, "?#&"))
	{
		if (strncmp(mark + 1, name, length) == 0 && mark[length + 1] == '=')
			return span_until(mark + length + 2, "&#");
	}
	return span_until("", "");
}

/* The digits after the host and its colon; 0 if there are none, or they are no port. */
PG_FUNCTION_INFO_V1(matview_ch_url_port);
Datum
matview_ch_url_port(PG_FUNCTION_ARGS)
{
	const char *host = find_host(url_argument(fcinfo, 0));
	const char *colon = host + strcspn(host, ":/?#");
	size_t digits = *colon == ':' ? strspn(colon + 1, "0123456789") : 0;
	long port = digits > 0 && strchr("/?#", colon[digits + 1]) ? strtol(colon + 1, NULL, 10) : 0;

	PG_RETURN_INT32(port <= PG_UINT16_MAX ? port : 0);
}

/* A percent sign without two digits stays. */
PG_FUNCTION_INFO_V1(matview_ch_url_decode);
Datum
matview_ch_url_decode(PG_FUNCTION_ARGS)
{
	char *url = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int length = 0;

	for (const char *c = url; *c; c++)
	{
		if (*c == '%' && isxdigit((unsigned char) c[1]) && isxdigit((unsigned char) c[2]))
		{
			url[length++] = (char) strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
			c += 2;
		}
		else
			url[length++] = *c;
	}
	pg_verifymbstr(url, length, false);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(url, length));
}

PG_FUNCTION_INFO_V1(matview_ch_url_encode);
Datum
matview_ch_url_encode(PG_FUNCTION_ARGS)
{
	StringInfoData out;

	initStringInfo(&out);
	for (const char *c = text_to_cstring(PG_GETARG_TEXT_PP(0)); *c; c++)
		appendStringInfo(&out,
						 (!IS_HIGHBIT_SET(*c) && isalnum((unsigned char) *c)) || strchr("-_.~", *c)
							 ? "%c"
							 : "%%%02X",
						 (unsigned char) *c);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}
