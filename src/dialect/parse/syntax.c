/*
 * syntax.c
 *    Makes and takes apart the trees of expressions.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "dialect/parse/syntax.h"

ChNode *
ch_make_node(ChNodeKind kind, const char *text, List *args, ChSpot spot)
{
	ChNode *node = ch_copy(&(ChNode){kind, .spot = spot, .text = text, .args = args});

	foreach_ptr (ChNode, item, args)
		node->height = Max(node->height, item->height + 1);
	ch_check_depth(spot, node->height);
	return node;
}

ChNode *
ch_make_call(const char *name, List *args, ChSpot spot)
{
	return ch_make_node(NODE_CALL, name, args, spot);
}

/* A name that is too long for PostgreSQL ends in its checksum, so that two do not become one. */
static const char *
shortened(const char *name)
{
	size_t length = strlen(name);
	pg_crc32c crc;

	if (length < NAMEDATALEN)
		return name;
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, name, length);
	FIN_CRC32C(crc);
	return psprintf("%.*s_%08x", pg_mbcliplen(name, (int) length, NAMEDATALEN - 10), name, crc);
}

ChName *
ch_make_name(const char *database, const char *name, ChSpot spot)
{
	return ch_copy(&(ChName){spot, database, shortened(name)});
}

/*
 * A database or a table as the argument of an engine or a function.  The current database
 * is left out.
 */
const char *
ch_name_argument(const ChNode *node)
{
	const char *name = "";

	if (node->kind == NODE_STRING || node->kind == NODE_NAME)
		name = ch_dotted_name(node);
	else if (node->kind != NODE_CALL ||
			 (strcmp(node->text, "currentDatabase") != 0 && strcmp(node->text, "concat") != 0))
		ch_refuse(node->spot, "a computed name", "Write it as a string.");
	foreach_ptr (ChNode, arg, node->args)
	{
		const char *part = ch_name_argument(arg);

		name = part ? psprintf("%s%s", name, part + (!*name && *part == '.')) : name;
	}
	return *name ? name : NULL;
}

/* The same for a dictionary, whose one argument may have its database too. */
ChName *
ch_dictionary_name(const ChNode *node)
{
	const char *name = ch_name_argument(node) ? ch_name_argument(node) : "";
	const char *point = strchr(name, '.');

	return ch_make_name(point ? pnstrdup(name, point - name) : NULL, point ? point + 1 : name,
						node->spot);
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
	/* BETWEEN shares a subtree, so a tree can be far larger than its text. */
	check_stack_depth();
	if (--*budget < 0)
		ch_error(node->spot, ERRCODE_STATEMENT_TOO_COMPLEX, "expression is too large for a table");
	if (node->kind == NODE_NAME)
		return lappend(names, (ChNode *) node);
	if (node->kind != NODE_LAMBDA)
	{
		foreach_ptr (ChNode, item, node->args)
			names = collect_names(names, item, budget);
		return names;
	}
	foreach_ptr (ChNode, item, collect_names(NIL, ch_arg(node, 0), budget))
		if (!ch_has_name(node->parameters, linitial(item->path)))
			names = lappend(names, item);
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
	foreach_ptr (ChNode, node, nodes)
		if (ch_is_name_in(node, column))
			return true;
	return false;
}

const ChParameter *
ch_require_parameter(List *parameters, const char *name, ChSpot spot)
{
	foreach_ptr (ChParameter, parameter, parameters)
		if (strcmp(parameter->name, name) == 0)
			return parameter;
	ch_report(spot, ERRCODE_UNDEFINED_PARAMETER,
			  "Pass it in the second argument of execute(), a JSON object.",
			  "parameter \"%s\" has no value", name);
}
