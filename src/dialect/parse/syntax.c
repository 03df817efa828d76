/*
 * syntax.c
 *    Makes and takes apart the trees of expressions.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/parse/syntax.h"

ChNode *
ch_make_node(ChNodeKind kind, const char *text, List *args, ChSpot spot)
{
	ChNode *node = palloc0(sizeof(ChNode));
	ListCell *cell;

	node->kind = kind;
	node->text = text;
	node->args = args;
	node->spot = spot;
	foreach (cell, args)
		node->height = Max(node->height, ((ChNode *) lfirst(cell))->height + 1);
	ch_check_depth(spot, node->height);
	return node;
}

ChNode *
ch_make_call(const char *name, List *args, ChSpot spot)
{
	return ch_make_node(NODE_CALL, name, args, spot);
}

/* The expressions of a key: a, (a, b) or tuple(a, b). */
List *
ch_key_parts(ChNode *key)
{
	if (!key)
		return NIL;
	if (key->kind != NODE_TUPLE && (key->kind != NODE_CALL || strcmp(key->text, "tuple") != 0))
		return list_make1(key);
	if (list_length(key->args) > CH_MAX_COLUMNS)
		ch_error(key->spot, ERRCODE_TOO_MANY_COLUMNS, "key has more than %d parts", CH_MAX_COLUMNS);
	return key->args;
}

static List *
collect_names(List *names, const ChNode *node, int *budget)
{
	ListCell *cell;

	/* BETWEEN shares a subtree, so a tree can be far larger than its text. */
	check_stack_depth();
	if (--*budget < 0)
		ch_error(node->spot, ERRCODE_STATEMENT_TOO_COMPLEX, "expression is too large for a table");
	if (node->kind == NODE_NAME)
		return lappend(names, (ChNode *) node);
	if (node->kind != NODE_LAMBDA)
	{
		foreach (cell, node->args)
			names = collect_names(names, lfirst(cell), budget);
		return names;
	}
	foreach (cell, collect_names(NIL, ch_arg(node, 0), budget))
	{
		if (!ch_has_name(node->parameters, linitial(((ChNode *) lfirst(cell))->path)))
			names = lappend(names, lfirst(cell));
	}
	return names;
}

/* The NODE_NAMEs of an expression. */
List *
ch_names_in(const ChNode *node)
{
	int budget = CH_MAX_TABLE_EXPRESSION_NODES;

	return collect_names(NIL, node, &budget);
}

const char *
ch_dotted_name(const ChNode *node)
{
	return node->qualifier ? sql_join(node->path, ".") : node->text;
}

/* Is it the column's name, or that of an element of it? */
bool
ch_is_name_in(const ChNode *node, const char *column)
{
	return node->kind == NODE_NAME &&
		   (strcmp(ch_dotted_name(node), column) == 0 ||
			(node->qualifier && strcmp(linitial(node->path), column) == 0));
}

bool
ch_has_name(List *nodes, const char *column)
{
	ListCell *cell;

	foreach (cell, nodes)
	{
		if (ch_is_name_in(lfirst(cell), column))
			return true;
	}
	return false;
}
