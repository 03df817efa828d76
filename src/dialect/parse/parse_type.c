/*
 * parse_type.c
 *    Parses types.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

static ChNode *
parse_type_argument(ChParser *p)
{
	ChNode *node = ch_parse_literal(p);
	ChNode *number;

	if (!node)
	{
		/* An element of a tuple may have a name. */
		const char *name = ch_token_is_name(ch_peek(p, 1)) ? ch_expect_name(p) : NULL;

		node = ch_parse_type(p);
		node->alias = name;
		return node;
	}
	if (node->kind != NODE_STRING || !ch_accept(p, "="))
		return node;
	if (!(number = ch_parse_literal(p)))
		ch_unexpected(p, "a number");
	return ch_make_node(NODE_TUPLE, NULL, list_make2(node, number), ch_since(p, node->spot));
}

/* Their text, unless they only say how ClickHouse stores the type. */
static const char *
parse_json_options(ChParser *p)
{
	ChSpot spot = ch_here(p);
	bool names_paths = false;

	ch_expect(p, "(");
	do
	{
		names_paths |= !ch_at(p, ")") && !ch_token_is(ch_peek(p, 1), "=");
		ch_skip_item(p);
	} while (ch_accept(p, ","));
	ch_expect(p, ")");
	return names_paths ? ch_spot_text(ch_since(p, spot)) : NULL;
}

ChNode *
ch_parse_type(ChParser *p)
{
	ChSpot spot = ch_here(p);
	const char *name;
	const char *paths = NULL;
	List *args = NIL;
	ChNode *type;

	name = ch_expect_token(p, TOKEN_WORD, "a type");
	ch_descend(p);

	if (pg_strcasecmp(name, "JSON") == 0 && ch_at(p, "("))
		paths = parse_json_options(p);
	if (!ch_accept(p, "( )") && ch_accept(p, "("))
	{
		do
			args = lappend(args, parse_type_argument(p));
		while (ch_accept(p, ",") && !ch_at(p, ")"));
		ch_expect(p, ")");
	}
	p->depth--;
	type = ch_make_node(NODE_TYPE, name, args, ch_since(p, spot));
	type->qualifier = paths;
	return type;
}
