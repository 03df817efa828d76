/*
 * data.c
 *    Values that come as data, and so are never read as a statement's text.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/query/data.h"
#include "dialect/runtime/scalar.h"

/* A literal, or an array, a map or a tuple of them. */
static bool
is_literal(const ChNode *node)
{
	bool result = node->kind <= NODE_STRING || node->kind == NODE_TUPLE ||
				  (node->kind == NODE_CALL && !node->parameters && !node->window &&
				   (strcmp(node->text, "array") == 0 || strcmp(node->text, "map") == 0));

	foreach_ptr (ChNode, arg, node->args)
		result = result && is_literal(arg);
	return result;
}

/* An array, a map or a tuple is written as it is in a statement. */
ChNode *
ch_node_of_text(const char *text, const ChType *type, ChSpot spot)
{
	ChNode *node;

	if (!ch_is_container(type))
	{
		bool is_whole = *text && text[strspn(text, "0123456789")] == '\0';

		/* Only an integer can make a UInt64 wide, or be the number of a label. */
		if (is_whole && strlen(text) <= 20 && (*text != '0' || !text[1]) &&
			((type->kind == CH_INT && type->bits == 64 &&
			  (strlen(text) < 20 || strcmp(text, "18446744073709551615") <= 0)) ||
			 (type->kind == CH_ENUM && !ch_find_label(type, text))))
			return ch_make_node(NODE_INTEGER, text, NIL, spot);
		return ch_make_node(NODE_STRING, text, NIL, spot);
	}
	node = ch_parse_expr_text(text);
	if (!is_literal(node))
		ch_error(spot, ERRCODE_INVALID_TEXT_REPRESENTATION, "\"%s\" is not a value of type %s",
				 text, ch_type_text(type));
	return node;
}

static ChNode *
named_tuple(List *keys, List *values, const ChType *type, ChSpot spot)
{
	List *elements = NIL;

	foreach_ptr (char, field, type->field_names)
	{
		const char *json = "null";

		foreach_ptr (char, given, keys)
			json =
				strcmp(given, field) == 0 ? list_nth(values, foreach_current_index(given)) : json;
		elements = lappend(
			elements,
			ch_node_of_json(json, list_nth(type->fields, foreach_current_index(field)), spot));
	}
	return ch_make_node(NODE_TUPLE, NULL, elements, spot);
}

/* `json` is valid.  A String takes any JSON, as its text. */
ChNode *
ch_node_of_json(const char *json, const ChType *type, ChSpot spot)
{
	bool is_object = *json == '{';
	List *nodes = NIL;
	List *keys;
	List *values;

	check_stack_depth();
	if (*json == 'n')
		return ch_make_node(NODE_NULL, "NULL", NIL, spot);
	if (*json == '"')
		return ch_node_of_text(ch_json_string(json), type, spot);
	if ((*json == 't' || *json == 'f') && ch_is_number(type))
		return ch_make_node(NODE_INTEGER, *json == 't' ? "1" : "0", NIL, spot);
	if (ch_is_time(type) && json[strspn(json, "0123456789")] == '\0')
		return ch_make_node(NODE_INTEGER, json, NIL, spot);
	if (!ch_is_container(type) || !ch_take_json_members(&json, json + strlen(json), &keys, &values))
		return ch_node_of_text(json, type, spot);

	if (is_object && type->field_names)
		return named_tuple(keys, values, type, spot);
	if (is_object != (type->kind == CH_MAP) ||
		(type->fields && list_length(values) != list_length(type->fields)))
		ch_error(spot, ERRCODE_INVALID_TEXT_REPRESENTATION, "JSON value is not of type %s",
				 ch_type_text(type));
	foreach_ptr (char, member, values)
	{
		int i = foreach_current_index(member);

		if (is_object)
			nodes = lappend(nodes, ch_make_node(NODE_STRING, list_nth(keys, i), NIL, spot));
		nodes = lappend(
			nodes, ch_node_of_json(member, type->fields ? list_nth(type->fields, i) : type->element,
								   spot));
	}
	return type->fields ? ch_make_node(NODE_TUPLE, NULL, nodes, spot)
						: ch_make_call(is_object ? "map" : "array", nodes, spot);
}
