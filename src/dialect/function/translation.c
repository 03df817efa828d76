/*
 * translation.c
 *    The steps of a translation, what it may cost, and its scopes.
 */
#include "postgres.h"

#include "dialect/function/translation.h"

ChStep *
ch_add_step(ChScript *script, const char *sql)
{
	script->steps = lappend(script->steps, ch_copy(&(ChStep){sql}));
	return llast(script->steps);
}

void
ch_add_result(ChStep *step, const char *name, const ChType *type)
{
	step->names = lappend(step->names, (char *) name);
	step->result = lappend(step->result, (ChType *) type);
}

char *
ch_dollar_quote(const char *text)
{
	const char *tag = "$$";

	/* One tag that is longer than any run of its letter cannot occur. */
	if (strstr(text, tag))
	{
		size_t longest = 0;
		char *letters;

		for (const char *c = strchr(text, '$'); c; c = strchr(c + 1, '$'))
			longest = Max(longest, strspn(c + 1, "q"));
		letters = memset(palloc0(longest + 2), 'q', longest + 1);
		tag = psprintf("$%s$", letters);
	}
	return psprintf("%s\n%s\n%s", tag, text, tag);
}

void
ch_spend(ChScript *script, ChSpot spot, size_t bytes)
{
	script->allowance -= (int64) bytes;
	if (script->allowance < 0)
		ch_report(spot, ERRCODE_STATEMENT_TOO_COMPLEX,
				  "Each use of an alias repeats its definition; compute it once, in a subquery.",
				  "statement expands to too much SQL");
}

ChScope *
ch_scope_new(ChScript *script, ChSpot spot)
{
	return ch_copy(&(ChScope){script, .settings = script->settings, .spot = spot});
}

ChField *
ch_find_field(List *fields, const char *source, const char *name)
{
	ChField *by_table = NULL;

	foreach_ptr (ChField, field, fields)
	{
		if (strcmp(field->name, name) != 0)
			continue;
		if (!source || (field->source && strcmp(field->source, source) == 0))
			return field;
		if (!by_table && field->table && strcmp(field->table, source) == 0)
			by_table = field;
	}
	return by_table;
}
