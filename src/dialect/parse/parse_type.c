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

/*
 * Gives the types of paths, with the paths for aliases.  Settings only say how ClickHouse
 * stores it.
 */
static List *
parse_json_options(ChParser *p)
{
	List *paths = NIL;

	do
	{
		const char *path =
			ch_at(p, ")") || ch_token_is(ch_peek(p, 1), "=") ? NULL : ch_parse_column_name(p)->name;

		if (path && pg_strcasecmp(path, "SKIP") == 0)
			paths = lappend(paths, ch_make_node(NODE_TYPE, "Nothing", NIL, ch_here(p)));
		else if (path)
			paths = lappend(paths, ch_parse_type(p));
		if (path)
			((ChNode *) llast(paths))->alias = path;
		ch_skip_item(p);
	} while (ch_accept(p, ","));
	ch_expect(p, ")");
	return paths;
}

ChNode *
ch_parse_type(ChParser *p)
{
	ChSpot spot = ch_here(p);
	const char *name;
	List *args = NIL;

	name = ch_expect_token(p, TOKEN_WORD, "a type");
	ch_descend(p);
	if (pg_strcasecmp(name, "DOUBLE") == 0)
		ch_accept(p, "PRECISION");

	if ((pg_strcasecmp(name, "JSON") == 0 || strcmp(name, "Dynamic") == 0) && ch_accept(p, "("))
		args = parse_json_options(p);
	if (!ch_accept(p, "( )") && ch_accept(p, "("))
	{
		do
			args = lappend(args, parse_type_argument(p));
		while (ch_accept(p, ",") && !ch_at(p, ")"));
		ch_expect(p, ")");
	}
	p->depth--;
	return ch_make_node(NODE_TYPE, name, args, ch_since(p, spot));
}
