/*
 * builtins_url.c
 *    domain(), path() and extractURLParameter().
 *
 * Like ClickHouse's, these look for a few marks and validate nothing.
 */
#include "postgres.h"

#include "fmgr.h"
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

/* A host has a dot that is not its last character. */
PG_FUNCTION_INFO_V1(matview_ch_url_domain);
Datum
matview_ch_url_domain(PG_FUNCTION_ARGS)
{
	const char *host = url_argument(fcinfo, 0);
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
			return span_until("", "");
		if (*c == '.')
			dot = c;
		if (*c == '@')
			host = c + 1;
	}
	return span_until(dot && dot + 1 < c ? host : "", ":/?#");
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
