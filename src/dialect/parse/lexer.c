/*
 * lexer.c
 *    ClickHouse text to tokens, a statement at a time.
 *
 * No word is reserved: the parser decides what is a keyword where it stands.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "dialect/parse/lexer.h"

typedef struct Lexer
{
	const char *script;
	const char *at;
	const char *start; /* of the token or comment being read */
} Lexer;

/* Longer ones first. */
static const char *const symbols[] = {
	"(", ")", ",", "<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "->", "[", "]",
	"{", "}", ".", "+",	  "-",	"*",  "/",	"%",  "=",	"<",  ">",	"?",  ":"};

/* In UTF-8: what editors and web pages put in a script.  The first is the byte-order mark. */
static const char *const wide_spaces[] = {"\xEF\xBB\xBF", "\xC2\xA0",	  "\xE2\x80\x8B",
										  "\xE2\x80\x89", "\xE2\x80\xAF", "\xE3\x80\x80"};

static const struct
{
	const char *open;
	const char *close;
	ChTokenKind kind;
} typographic_quotes[] = {
	{"\xE2\x80\x98", "\xE2\x80\x99", TOKEN_STRING},
	{"\xE2\x80\x9C", "\xE2\x80\x9D", TOKEN_QUOTED_NAME},
};

static ChSpot
here(const Lexer *lexer)
{
	return (ChSpot){lexer->script, lexer->start - lexer->script, lexer->at - lexer->script};
}

static bool
skip(Lexer *lexer, const char *text)
{
	if (*lexer->at != *text || strncmp(lexer->at, text, strlen(text)) != 0)
		return false;
	lexer->at += strlen(text);
	return true;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
is_word_char(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

static int
digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	c = pg_ascii_tolower(c);
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : PG_INT8_MAX;
}

static void
skip_block_comment(Lexer *lexer)
{
	for (int depth = 1; depth > 0;)
	{
		if (*lexer->at == '\0')
			ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "unterminated comment");
		if (skip(lexer, "*/"))
			depth--;
		else if (skip(lexer, "/*"))
			depth++;
		else
			lexer->at++;
	}
}

static bool
skip_wide_space(Lexer *lexer)
{
	for (int i = 0; IS_HIGHBIT_SET(*lexer->at) && i < lengthof(wide_spaces); i++)
	{
		if (skip(lexer, wide_spaces[i]))
			return true;
	}
	return false;
}

static void
skip_blanks(Lexer *lexer)
{
	for (;;)
	{
		lexer->start = lexer->at;
		if (*lexer->at == ' ' || (*lexer->at >= '\t' && *lexer->at <= '\r'))
			lexer->at++;
		else if (skip(lexer, "--") || skip(lexer, "//") || skip(lexer, "# ") || skip(lexer, "#!"))
			lexer->at += strcspn(lexer->at, "\r\n");
		else if (skip(lexer, "/*"))
			skip_block_comment(lexer);
		else if (!skip_wide_space(lexer))
			return;
	}
}

/* An escape that means nothing keeps its backslash, so that '\d' reaches a pattern. */
static void
read_escape(Lexer *lexer, StringInfo text)
{
	static const char letters[] = "abefnrtv0";
	static const char meanings[] = "\a\b\033\f\n\r\t\v\0";
	char c = *lexer->at++;
	const char *letter = strchr(letters, c);

	if (letter)
		appendStringInfoChar(text, meanings[letter - letters]);
	else if (c == 'x')
	{
		if (digit_value(lexer->at[0]) > 15 || digit_value(lexer->at[1]) > 15)
			ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "\\x needs two hexadecimal digits");
		appendStringInfoChar(text, digit_value(lexer->at[0]) * 16 + digit_value(lexer->at[1]));
		lexer->at += 2;
	}
	else if (c != 'N')
	{
		if (!strchr("\\'\"`/=", c) && (unsigned char) c >= ' ')
			appendStringInfoChar(text, '\\');
		appendStringInfoChar(text, c);
	}
}

static char *
read_quoted(Lexer *lexer)
{
	char stops[] = {*lexer->at++, '\\', '\0'};
	size_t plain = strcspn(lexer->at, stops);
	StringInfoData text;
	char *result;

	if (lexer->at[plain] == stops[0] && lexer->at[plain + 1] != stops[0])
	{
		lexer->at += plain + 1;
		return pnstrdup(lexer->start + 1, plain);
	}

	initStringInfo(&text);
	for (;;)
	{
		char c = *lexer->at;

		if (c == '\0' || (c == '\\' && lexer->at[1] == '\0'))
			ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "unterminated quoted %s",
					 stops[0] == '\'' ? "string" : "name");
		lexer->at++;
		if (c == '\\')
			read_escape(lexer, &text);
		else if (c != stops[0])
			appendStringInfoChar(&text, c);
		else if (*lexer->at == c)
			appendStringInfoChar(&text, *lexer->at++);
		else
			break;
	}
	if (!pg_verifymbstr(text.data, text.len, true))
		ch_refuse(here(lexer), "a string with a zero byte or invalid characters",
				  "Keep binary data in a bytea column.");
	result = pnstrdup(text.data, text.len);
	pfree(text.data);
	return result;
}

/* Text without escapes, up to `close`. */
static char *
read_verbatim(Lexer *lexer, const char *close)
{
	const char *first = lexer->at;
	const char *end = strstr(first, close);

	if (!end)
		ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "unterminated quoted string");
	lexer->at = end + strlen(close);
	return pnstrdup(first, end - first);
}

static void
skip_digits(Lexer *lexer)
{
	while (is_digit(*lexer->at) ||
		   (*lexer->at == '_' && is_digit(lexer->at[-1]) && is_digit(lexer->at[1])))
		lexer->at++;
}

static char *
read_in_base(Lexer *lexer, int base)
{
	uint64 value = 0;

	for (lexer->at += 2; digit_value(*lexer->at) < base; lexer->at++)
	{
		if (value > PG_UINT64_MAX / base)
			ch_error(here(lexer), ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "number is too large");
		value = value * base + digit_value(*lexer->at);
	}
	return psprintf(UINT64_FORMAT, value);
}

static char *
read_decimal(Lexer *lexer, ChTokenKind *kind)
{
	const char *from = lexer->start;
	char *text;
	char *to;

	skip_digits(lexer);
	/* In t.1.2, each number is a position. */
	if (!(from > lexer->script && from[-1] == '.') && skip(lexer, "."))
	{
		*kind = TOKEN_FLOAT;
		skip_digits(lexer);
	}
	if (pg_ascii_tolower(*lexer->at) == 'e')
	{
		const char *exponent = lexer->at + 1 + (lexer->at[1] == '+' || lexer->at[1] == '-');

		if (is_digit(*exponent))
		{
			*kind = TOKEN_FLOAT;
			lexer->at = exponent;
			skip_digits(lexer);
		}
	}

	text = to = palloc(lexer->at - from + 1);
	while (*from == '0' && is_digit(from[1]))
		from++;
	for (; from < lexer->at; from++)
	{
		if (*from != '_')
			*to++ = *from;
	}
	*to = '\0';
	return text;
}

static void
read_word(Lexer *lexer, ChToken *token)
{
	while (is_word_char(*lexer->at))
		lexer->at++;
	token->kind = TOKEN_WORD;
	token->text = pnstrdup(lexer->start, lexer->at - lexer->start);
}

static void
read_number(Lexer *lexer, ChToken *token)
{
	char prefix = lexer->at[0] == '0' ? pg_ascii_tolower(lexer->at[1]) : '\0';
	int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;

	token->kind = TOKEN_INTEGER;
	if (base != 10 && digit_value(lexer->at[2]) < base)
		token->text = read_in_base(lexer, base);
	else
		token->text = read_decimal(lexer, &token->kind);

	/* A name may start with digits, as 5min_totals does. */
	if (token->kind == TOKEN_INTEGER && is_word_char(*lexer->at))
		read_word(lexer, token);
	else if (is_word_char(*lexer->at))
		ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "invalid number");
}

static void
read_other(Lexer *lexer, ChToken *token)
{
	for (int i = 0; i < lengthof(symbols); i++)
	{
		if (skip(lexer, symbols[i]))
		{
			token->kind = TOKEN_SYMBOL;
			token->text = symbols[i];
			return;
		}
	}
	for (int i = 0; i < lengthof(typographic_quotes); i++)
	{
		if (skip(lexer, typographic_quotes[i].open))
		{
			token->kind = typographic_quotes[i].kind;
			token->text = read_verbatim(lexer, typographic_quotes[i].close);
			return;
		}
	}
	if (skip(lexer, "$$"))
	{
		token->kind = TOKEN_STRING;
		token->text = read_verbatim(lexer, "$$");
		return;
	}
	ch_report(here(lexer), ERRCODE_SYNTAX_ERROR,
			  *lexer->at == '\\' ? "Export SHOW CREATE with FORMAT TSVRaw, which adds no escapes."
								 : NULL,
			  "unexpected character \"%.*s\"", pg_mblen(lexer->at), lexer->at);
}

static void
read_token(Lexer *lexer, ChToken *token, bool after_name)
{
	char c = *lexer->at;

	if (c == '\0' || c == ';')
	{
		token->kind = TOKEN_END;
		token->text = "";
		lexer->at += (c == ';');
	}
	else if (is_digit(c) || (c == '.' && is_digit(lexer->at[1]) && !after_name))
		read_number(lexer, token);
	else if (is_word_char(c))
		read_word(lexer, token);
	else if (c == '\'' || c == '"' || c == '`')
	{
		token->kind = c == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME;
		token->text = read_quoted(lexer);
	}
	else
		read_other(lexer, token);

	token->start = lexer->start - lexer->script;
	token->end = lexer->at - lexer->script;
	if (token->kind == TOKEN_QUOTED_NAME && token->text[0] == '\0')
		ch_error(here(lexer), ERRCODE_SYNTAX_ERROR, "a name cannot be empty");
}

/* Do the tokens so far read INSERT ... FORMAT name, so that rows follow? */
static bool
is_before_data(const ChToken *tokens, int count)
{
	if (count < 5 || tokens[count - 2].kind != TOKEN_WORD || tokens[count - 1].kind != TOKEN_WORD ||
		pg_strcasecmp(tokens[count - 2].text, "FORMAT") != 0 ||
		pg_strcasecmp(tokens[0].text, "INSERT") != 0)
		return false;
	for (int i = 0; i < count; i++)
	{
		if (tokens[i].kind == TOKEN_WORD && (pg_strcasecmp(tokens[i].text, "VALUES") == 0 ||
											 pg_strcasecmp(tokens[i].text, "SELECT") == 0 ||
											 pg_strcasecmp(tokens[i].text, "WITH") == 0))
			return false;
	}
	return pg_strcasecmp(tokens[count - 1].text, "FORMAT") != 0;
}

/* The rows start on the same line or the next, and take up the rest of the script. */
static void
read_data(Lexer *lexer, ChToken *token)
{
	lexer->at += strspn(lexer->at, " \t\r");
	skip(lexer, "\n");
	*token = (ChToken){TOKEN_END, lexer->at - lexer->script, strlen(lexer->script), ""};
	lexer->at = lexer->script + token->end;
}

ChToken *
ch_lex_statement(const char *script, int *offset, int *ntokens)
{
	Lexer lexer = {script, script + *offset};
	int allocated = 32;
	ChToken *tokens = palloc(allocated * sizeof(ChToken));
	int count = 0;

	do
	{
		const ChToken *last;

		CHECK_FOR_INTERRUPTS();
		if (count == allocated)
		{
			allocated *= 2;
			tokens = repalloc(tokens, allocated * sizeof(ChToken));
		}
		last = count > 0 ? &tokens[count - 1] : NULL;
		if (is_before_data(tokens, count))
		{
			read_data(&lexer, &tokens[count++]);
			break;
		}
		skip_blanks(&lexer);
		if (count > CH_MAX_STATEMENT_TOKENS)
			ch_report(here(&lexer), ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					  "Split the statement, or load the rows with COPY.",
					  "statement has more than %d tokens", CH_MAX_STATEMENT_TOKENS);
		read_token(&lexer, &tokens[count],
				   last && script + last->end == lexer.at &&
					   (last->kind == TOKEN_SYMBOL ? strchr(")]", *last->text) != NULL
												   : last->kind != TOKEN_STRING));
	} while (tokens[count++].kind != TOKEN_END);

	*offset = lexer.at - script;
	*ntokens = count;
	return tokens;
}
