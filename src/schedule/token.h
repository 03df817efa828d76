/*
 * token.h
 *    Reading a refresh clause token by token.
 */
#ifndef MATVIEW_CH_TOKEN_H
#define MATVIEW_CH_TOKEN_H

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_QUOTED_NAME,
	TOKEN_SYMBOL,
} TokenKind;

typedef struct Tokens
{
	const char *text;

	/* The current token. */
	TokenKind kind;
	const char *start;
	const char *end;
	char *value; /* without its quotes; a word in lower case */
} Tokens;

extern void token_begin(Tokens *tokens, const char *text);
extern void token_advance(Tokens *tokens);

/* Is the current token this word or symbol?  The second then also moves past it. */
extern bool token_is(const Tokens *tokens, const char *value);
extern bool token_take(Tokens *tokens, const char *value);

/* For ereport(): points at a place in the clause. */
extern int token_errposition(const Tokens *tokens, const char *place);

/* Raises a syntax error at the current token. */
extern void token_expected(const Tokens *tokens, const char *what);

#endif
