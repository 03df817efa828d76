/*
 * token.c
 *    Reading a refresh clause token by token.
 *
 * Core's scanner would do, but for its settings: a stored clause must read the
 * same in every session.
 */
#include "postgres.h"

#include <ctype.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"

#include "schedule/token.h"

static bool
is_word_character(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

/* A doubled quote stands for itself. */
static void
read_quoted(Tokens *tokens)
{
	char quote = *tokens->start;
	const char *next = tokens->start + 1;
	StringInfoData value;

	initStringInfo(&value);
	while (*next != quote || *++next == quote)
	{
		if (*next == '\0')
		{
			tokens->end = next;
			token_expected(tokens, "a closing quote");
		}
		appendStringInfoChar(&value, *next++);
	}
	tokens->end = next;
	tokens->value = value.data;
}

void
token_advance(Tokens *tokens)
{
	const char *next = tokens->end;

	while (scanner_isspace(*next))
		next++;
	tokens->start = next;

	if (*next == '\'' || *next == '"')
	{
		tokens->kind = *next == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING;
		read_quoted(tokens);
		return;
	}

	if (*next == '\0')
		tokens->kind = TOKEN_END;
	else if (isdigit((unsigned char) *next))
	{
		tokens->kind = TOKEN_NUMBER;
		next += strspn(next, "0123456789");
	}
	else if (is_word_character(*next))
	{
		tokens->kind = TOKEN_WORD;
		while (is_word_character(*next))
			next++;
	}
	else
	{
		tokens->kind = TOKEN_SYMBOL;
		next++;
	}
	tokens->end = next;
	tokens->value = downcase_identifier(tokens->start, (int) (next - tokens->start), false, false);
}

void
token_begin(Tokens *tokens, const char *text)
{
	tokens->text = tokens->end = text;
	token_advance(tokens);
}

bool
token_is(const Tokens *tokens, const char *value)
{
	return (tokens->kind == TOKEN_WORD || tokens->kind == TOKEN_SYMBOL) &&
		   pg_strcasecmp(tokens->value, value) == 0;
}

bool
token_take(Tokens *tokens, const char *value)
{
	if (!token_is(tokens, value))
		return false;
	token_advance(tokens);
	return true;
}

static int
position_of(const Tokens *tokens, const char *place)
{
	return pg_mbstrlen_with_len(tokens->text, (int) (place - tokens->text)) + 1;
}

int
token_errposition(const Tokens *tokens, const char *place)
{
	internalerrquery(tokens->text);
	return internalerrposition(position_of(tokens, place));
}

void
token_expected(const Tokens *tokens, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("syntax error in refresh clause at position %d: expected %s",
				   position_of(tokens, tokens->start), what),
			tokens->kind == TOKEN_END
				? errdetail("The clause ends there.")
				: errdetail("Found \"%.*s\".", (int) (tokens->end - tokens->start), tokens->start),
			errhint("Some clauses are: EVERY 10 MINUTE; EVERY 1 DAY OFFSET 3 HOUR; "
					"CRON '*/10 * * * *'; DEPENDS ON another_view."),
			token_errposition(tokens, tokens->start));
}
