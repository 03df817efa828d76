/*
 * lexer.h
 *    ClickHouse text to tokens, a statement at a time.
 */
#ifndef MATVIEW_CH_LEXER_H
#define MATVIEW_CH_LEXER_H

#include "dialect/parse/spot.h"

typedef enum ChTokenKind
{
	TOKEN_END, /* of the statement */
	TOKEN_WORD,
	TOKEN_QUOTED_NAME,
	TOKEN_STRING,
	TOKEN_INTEGER,
	TOKEN_FLOAT,
	TOKEN_SYMBOL,
} ChTokenKind;

typedef struct ChToken
{
	ChTokenKind kind;
	int start;
	int end;
	const char *text; /* without quotes and escapes; a number is in decimal */
} ChToken;

/*
 * The tokens from *offset up to a semicolon or the end of the script, then
 * TOKEN_END.  Moves *offset past them.  After INSERT ... FORMAT, TOKEN_END spans the rows.
 */
extern ChToken *ch_lex_statement(const char *script, int *offset, int *ntokens);

#endif
