/*
 * parser.c
 *    The parser's cursor over the tokens of one statement.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "dialect/parse/parser.h"

void
ch_parser_start(ChParser *p, const char *script, int *offset)
{
	*p = (ChParser){.script = script};
	p->tokens = ch_lex_statement(script, offset, &p->ntokens);
}

const ChToken *
ch_peek(const ChParser *p, int ahead)
{
	return &p->tokens[Min(p->next + ahead, p->ntokens - 1)];
}

const ChToken *
ch_take(ChParser *p)
{
	const ChToken *token = ch_peek(p, 0);

	if (token->kind != TOKEN_END)
		p->next++;
	return token;
}

/* Is the token the first word of `phrase`?  Then this returns what follows that word. */
static const char *
match_word(const ChToken *token, const char *phrase)
{
	const char *text = token->text;

	if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL)
		return NULL;
	for (; *text; text++, phrase++)
	{
		if ((*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text) != *phrase)
			return NULL;
	}
	return *phrase == ' ' ? phrase + 1 : *phrase == '\0' ? phrase : NULL;
}

/* The number of tokens in the phrase if they come next, else 0. */
static int
match_phrase(const ChParser *p, const char *phrase)
{
	int count = 0;

	while (phrase && *phrase)
		phrase = match_word(ch_peek(p, count++), phrase);
	return phrase ? count : 0;
}

bool
ch_token_is(const ChToken *token, const char *word)
{
	return match_word(token, word) != NULL;
}

bool
ch_token_in(const ChToken *token, const char *const *words)
{
	while (*words && !ch_token_is(token, *words))
		words++;
	return *words != NULL;
}

bool
ch_token_is_name(const ChToken *token)
{
	return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME;
}

bool
ch_at(const ChParser *p, const char *phrase)
{
	return match_phrase(p, phrase) > 0;
}

bool
ch_accept(ChParser *p, const char *phrase)
{
	int count = match_phrase(p, phrase);

	p->next += count;
	return count > 0;
}

void
ch_unexpected(const ChParser *p, const char *expected)
{
	if (ch_peek(p, 0)->kind == TOKEN_END)
		ch_error(ch_here(p), ERRCODE_SYNTAX_ERROR, "syntax error: expected %s before the end",
				 expected);
	ch_error(ch_here(p), ERRCODE_SYNTAX_ERROR, "syntax error: expected %s but found \"%s\"",
			 expected, ch_spot_text(ch_here(p)));
}

void
ch_expect(ChParser *p, const char *phrase)
{
	if (!ch_accept(p, phrase))
		ch_unexpected(p, psprintf("\"%s\"", phrase));
}

void
ch_expect_end(ChParser *p)
{
	ch_expect_token(p, TOKEN_END, "\";\" or the end");
}

bool
ch_at_identifier(const ChParser *p)
{
	return ch_at(p, "{") && ch_token_is(ch_peek(p, 2), ":") &&
		   ch_token_is(ch_peek(p, 3), "IDENTIFIER");
}

const char *
ch_expect_name(ChParser *p)
{
	const char *name;

	if (ch_token_is_name(ch_peek(p, 0)))
		return ch_take(p)->text;
	if (!ch_at_identifier(p))
		ch_unexpected(p, "a name");
	p->identifier = ch_here(p);
	name = ch_require_parameter(p->parameters, ch_peek(p, 1)->text, ch_here(p))->string;
	if (!name || *name == '\0')
		ch_error(ch_here(p), ERRCODE_INVALID_PARAMETER_VALUE,
				 "an Identifier must be a string, and not empty");
	p->next += 4;
	ch_expect(p, "}");
	return name;
}

const char *
ch_expect_token(ChParser *p, ChTokenKind kind, const char *what)
{
	if (ch_peek(p, 0)->kind != kind)
		ch_unexpected(p, what);
	return ch_take(p)->text;
}

/* The message has the phrase between `before` and `after`. */
void
ch_check_refusals_within(const ChParser *p, const char *before, const ChRefusal *refusals,
						 const char *after)
{
	for (; refusals->phrase; refusals++)
	{
		if (ch_at(p, refusals->phrase))
			ch_refuse(ch_here(p), psprintf("%s%s%s", before, refusals->phrase, after),
					  refusals->hint);
	}
}

void
ch_check_refusals(const ChParser *p, const ChRefusal *refusals)
{
	ch_check_refusals_within(p, "", refusals, "");
}

/* Passes over something that is ignored, up to the comma or parenthesis that ends it. */
void
ch_skip_item(ChParser *p)
{
	int depth = 0;

	while (ch_peek(p, 0)->kind != TOKEN_END && (depth > 0 || !(ch_at(p, ",") || ch_at(p, ")"))))
	{
		depth += (ch_at(p, "(") || ch_at(p, "[")) - (ch_at(p, ")") || ch_at(p, "]"));
		ch_take(p);
	}
}

ChSpot
ch_here(const ChParser *p)
{
	const ChToken *token = ch_peek(p, 0);

	return (ChSpot){p->script, token->start, token->end};
}

/* From `start` to the last token taken. */
ChSpot
ch_since(const ChParser *p, ChSpot start)
{
	if (p->next > 0)
		start.end = Max(start.start, p->tokens[p->next - 1].end);
	return start;
}

/* The caller decrements `depth` when it returns. */
void
ch_descend(ChParser *p)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	ch_check_depth(ch_here(p), ++p->depth);
}

ChName *
ch_parse_name(ChParser *p)
{
	ChSpot spot = ch_here(p);
	ChSpot identifier = p->identifier;
	const char *first = ch_expect_name(p);
	const char *second = ch_accept(p, ".") ? ch_expect_name(p) : NULL;

	/* Outside a query, no text of a table's name is kept. */
	if (!p->select)
		p->identifier = identifier;
	return ch_make_name(second ? first : NULL, second ? second : first, ch_since(p, spot));
}

/* name = value, ... */
List *
ch_parse_settings(ChParser *p)
{
	List *settings = NIL;

	do
	{
		ChSetting *setting = palloc0(sizeof(ChSetting));
		const char *sign;

		setting->spot = ch_here(p);
		setting->name = ch_expect_name(p);
		ch_expect(p, "=");
		sign = ch_accept(p, "-") ? "-" : "";
		if (ch_peek(p, 0)->kind == TOKEN_END || ch_peek(p, 0)->kind == TOKEN_SYMBOL)
			ch_unexpected(p, "a value");
		setting->value = psprintf("%s%s", sign, ch_take(p)->text);
		settings = lappend(settings, setting);
	} while (ch_token_is(ch_peek(p, 2), "=") && ch_accept(p, ","));
	return settings;
}
