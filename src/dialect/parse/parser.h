/*
 * parser.h
 *    What the files of the recursive-descent parser share.
 *
 * The parser looks a few tokens ahead and never backtracks, so it takes linear time.
 */
#ifndef MATVIEW_CH_PARSER_H
#define MATVIEW_CH_PARSER_H

#include "dialect/parse/lexer.h"
#include "dialect/parse/syntax.h"

typedef struct ChParser
{
	const char *script;
	ChToken *tokens;
	int ntokens;
	int next;
	int depth;
	ChSelect *select; /* collects aliases */
	List *tables;	  /* collects the names in FROM */
	List *totalled;
	bool skips_directions;
	bool has_star;
	bool has_final;
	List *parameters;  /* ChParameters */
	ChSpot parameter;  /* any value that it has met */
	ChSpot identifier; /* any {name:Identifier} that a definition would keep as text */
} ChParser;

/* A construct outside the dialect, known by its first words.  A NULL phrase ends a list. */
typedef struct ChRefusal
{
	const char *phrase;
	const char *hint;
} ChRefusal;

/* parser.c.  A phrase is keywords, in any case, or symbols, with one space between them. */
extern void ch_parser_start(ChParser *p, const char *script, int *offset);
extern const ChToken *ch_peek(const ChParser *p, int ahead);
extern const ChToken *ch_take(ChParser *p);
extern bool ch_token_is(const ChToken *token, const char *word);
extern bool ch_token_in(const ChToken *token, const char *const *words);
extern bool ch_token_is_name(const ChToken *token);
extern bool ch_at(const ChParser *p, const char *phrase);
extern bool ch_accept(ChParser *p, const char *phrase);
extern void ch_expect(ChParser *p, const char *phrase);
extern void ch_expect_end(ChParser *p);
extern bool ch_at_identifier(const ChParser *p);
extern const char *ch_expect_name(ChParser *p);
extern const char *ch_expect_token(ChParser *p, ChTokenKind kind, const char *what);
pg_noreturn extern void ch_unexpected(const ChParser *p, const char *expected);
extern void ch_check_refusals(const ChParser *p, const ChRefusal *refusals);
extern void ch_check_refusals_within(const ChParser *p, const char *before,
									 const ChRefusal *refusals, const char *after);
extern void ch_skip_item(ChParser *p);
extern ChSpot ch_here(const ChParser *p);
extern ChSpot ch_since(const ChParser *p, ChSpot start);
extern void ch_descend(ChParser *p);
extern ChName *ch_parse_name(ChParser *p);
extern List *ch_parse_settings(ChParser *p);

/* parse_expr.c */
extern ChNode *ch_parse_expr(ChParser *p);
extern ChNode *ch_parse_directed(ChParser *p);
extern ChNode *ch_parse_aliased(ChParser *p, bool as_is_optional);
extern const char *ch_parse_alias(ChParser *p, bool as_is_optional);
extern List *ch_parse_list(ChParser *p, const char *close);
extern ChNode *ch_parse_row(ChParser *p);
extern ChNode *ch_parse_literal(ChParser *p);

/* parse_type.c */
extern ChNode *ch_parse_type(ChParser *p);

/* parse_query.c */
extern bool ch_at_query(const ChParser *p);
extern ChQuery *ch_parse_query(ChParser *p);
extern ChQuery *ch_parse_query_in_parentheses(ChParser *p);
extern ChWindow *ch_parse_window(ChParser *p);

/* parse_ddl.c */
extern void ch_parse_create(ChParser *p, ChStatement *statement);
extern ChColumnDef *ch_parse_column_name(ChParser *p);
extern bool ch_parse_column_body(ChParser *p, ChColumnDef *column);
extern List *ch_flatten_column(ChColumnDef *column);
extern ChNode *ch_parse_constraint(ChParser *p);
extern ChNode *ch_parse_ttl(ChParser *p);
extern ChRefresh *ch_parse_refresh(ChParser *p);
extern List *ch_parse_column_names(ChParser *p);
extern void ch_skip_cluster(ChParser *p);

/* parse_dictionary.c */
extern void ch_parse_dictionary(ChParser *p, ChStatement *statement);

/* parse_alter.c */
extern void ch_parse_update(ChParser *p, ChStatement *statement);
extern void ch_parse_alter_command(ChParser *p, ChStatement *statement);

#endif
