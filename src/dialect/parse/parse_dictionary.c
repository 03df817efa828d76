/*
 * parse_dictionary.c
 *    Parses CREATE DICTIONARY.
 *
 * The keys become the ORDER BY of an engine.  Its arguments are the ends of a range,
 * or the word IP_TRIE.  The source becomes `other` and `expr`, or the query in `word`.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

static ChColumnDef *
parse_attribute(ChParser *p)
{
	ChColumnDef *column = ch_parse_column_name(p);

	ch_parse_column_body(p, column);
	if (ch_accept(p, "EXPRESSION"))
		column->expression = ch_parse_expr(p);
	while (ch_accept(p, "HIERARCHICAL") || ch_accept(p, "BIDIRECTIONAL") ||
		   ch_accept(p, "INJECTIVE"))
		;
	return column;
}

/* The source is read with the rights of the dictionary's owner, so its user and password go. */
static void
parse_source(ChParser *p, ChStatement *statement)
{
	const char *database = NULL;

	if (!ch_accept(p, "CLICKHOUSE ("))
		ch_refuse(ch_here(p), psprintf("dictionary source \"%s\"", ch_peek(p, 0)->text),
				  "Load the rows into a table, and write SOURCE(CLICKHOUSE(TABLE 'name')).");
	while (!ch_accept(p, ")"))
	{
		const char *option = ch_expect_name(p);
		ChNode *value = ch_parse_expr(p);

		if (pg_strcasecmp(option, "DB") == 0)
			database = ch_name_argument(value);
		else if (pg_strcasecmp(option, "TABLE") == 0 && ch_name_argument(value))
			statement->other = ch_make_name(NULL, ch_name_argument(value), value->spot);
		else if (pg_strcasecmp(option, "QUERY") == 0)
			statement->word = ch_name_argument(value);
		else if (pg_strcasecmp(option, "WHERE") == 0 && ch_name_argument(value))
			statement->expr = ch_parse_expr_text(value->text);
		else if (pg_strcasecmp(option, "HOST") == 0 &&
				 (value->kind != NODE_STRING ||
				  (strcmp(value->text, "localhost") != 0 && strcmp(value->text, "127.0.0.1") != 0)))
			ch_refuse(value->spot, "a dictionary's source on another host",
					  "PostgreSQL reaches other servers with postgres_fdw.");
	}
	if (statement->other)
		statement->other->database = database;
}

/* The others only say how ClickHouse stores the rows. */
static const ChRefusal refused_layouts[] = {
	{"REGEXP_TREE", NULL},		  {"POLYGON", NULL},
	{"POLYGON_SIMPLE", NULL},	  {"POLYGON_INDEX_EACH", NULL},
	{"POLYGON_INDEX_CELL", NULL}, {NULL},
};

static void
parse_clause(ChParser *p, ChStatement *statement)
{
	const ChToken *word = ch_peek(p, 0);

	ch_expect_token(p, TOKEN_WORD, "SOURCE, LAYOUT or LIFETIME");
	ch_expect(p, "(");
	if (ch_token_is(word, "SOURCE"))
		parse_source(p, statement);
	else if (ch_token_is(word, "RANGE"))
	{
		ch_expect(p, "MIN");
		statement->engine->args = list_make1(ch_parse_expr(p));
		ch_expect(p, "MAX");
		statement->engine->args = lappend(statement->engine->args, ch_parse_expr(p));
	}
	else if (ch_token_is(word, "SETTINGS"))
		statement->settings = ch_parse_settings(p);
	else
	{
		if (ch_token_is(ch_peek(p, 2), "RANGE_LOOKUP_STRATEGY") &&
			strcmp(ch_peek(p, 3)->text, "min") != 0)
			ch_refuse(ch_here(p), "such a range_lookup_strategy", NULL);
		if (ch_at(p, "IP_TRIE"))
			statement->engine->args = list_make1(ch_parse_expr_text("IP_TRIE"));
		ch_check_refusals_within(p, "LAYOUT ", refused_layouts, "");
		ch_skip_item(p);
	}
	ch_expect(p, ")");
}

void
ch_parse_dictionary(ChParser *p, ChStatement *statement)
{
	ChSpot spot;

	ch_expect(p, "(");
	do
		statement->columns = lappend(statement->columns, parse_attribute(p));
	while (ch_accept(p, ",") && !ch_at(p, ")") && list_length(statement->columns) < CH_MAX_COLUMNS);
	ch_expect(p, ")");

	ch_expect(p, "PRIMARY KEY");
	spot = ch_here(p);
	do
		ch_parse_expr(p);
	while (ch_accept(p, ","));
	statement->engine = ch_copy(&(ChEngine){spot, "Dictionary"});
	statement->engine->order_by =
		ch_parse_expr_text(psprintf("(%s)", ch_spot_text(ch_since(p, spot))));
	if (!ch_key_parts(statement->engine->order_by))
		ch_error(spot, ERRCODE_INVALID_TABLE_DEFINITION, "key of a dictionary cannot be empty");

	while (ch_peek(p, 0)->kind != TOKEN_END)
	{
		if (ch_accept(p, "COMMENT"))
			ch_take(p);
		else
			parse_clause(p, statement);
	}
	if (!statement->other && !statement->word)
		ch_unexpected(p, "SOURCE(CLICKHOUSE(TABLE 'name'))");
}
