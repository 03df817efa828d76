/*
 * parse_expr.c
 *    Parses expressions.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

typedef enum Precedence
{
	BINDS_CHOICE,
	BINDS_OR,
	BINDS_AND,
	BINDS_NOT,
	BINDS_IS,
	BINDS_BETWEEN,
	BINDS_COMPARISON,
	BINDS_CONCAT,
	BINDS_SUM,
	BINDS_PRODUCT,
	BINDS_SIGN,
} Precedence;

typedef enum OperatorShape
{
	SHAPE_BINARY,
	SHAPE_CHAIN, /* a OR b OR c is one call, however long */
	SHAPE_POSTFIX,
	SHAPE_BETWEEN,
	SHAPE_CHOICE,
} OperatorShape;

typedef struct Operator
{
	const char *phrase;
	const char *function;
	Precedence precedence;
	OperatorShape shape;
} Operator;

static const Operator operators[] = {
	{"?", "if", BINDS_CHOICE, SHAPE_CHOICE},
	{"OR", "or", BINDS_OR, SHAPE_CHAIN},
	{"AND", "and", BINDS_AND, SHAPE_CHAIN},
	{"IS NULL", "isNull", BINDS_IS, SHAPE_POSTFIX},
	{"IS NOT NULL", "isNotNull", BINDS_IS, SHAPE_POSTFIX},
	{"BETWEEN", "and", BINDS_BETWEEN, SHAPE_BETWEEN},
	{"NOT BETWEEN", "or", BINDS_BETWEEN, SHAPE_BETWEEN},
	{"=", "equals", BINDS_COMPARISON},
	{"==", "equals", BINDS_COMPARISON},
	{"!=", "notEquals", BINDS_COMPARISON},
	{"<>", "notEquals", BINDS_COMPARISON},
	{"<", "less", BINDS_COMPARISON},
	{"<=", "lessOrEquals", BINDS_COMPARISON},
	{">", "greater", BINDS_COMPARISON},
	{">=", "greaterOrEquals", BINDS_COMPARISON},
	{"LIKE", "like", BINDS_COMPARISON},
	{"NOT LIKE", "notLike", BINDS_COMPARISON},
	{"ILIKE", "ilike", BINDS_COMPARISON},
	{"NOT ILIKE", "notILike", BINDS_COMPARISON},
	{"IN", "in", BINDS_COMPARISON},
	{"NOT IN", "notIn", BINDS_COMPARISON},
	{"GLOBAL IN", "in", BINDS_COMPARISON},
	{"GLOBAL NOT IN", "notIn", BINDS_COMPARISON},
	{"REGEXP", "match", BINDS_COMPARISON},
	{"<=>", "isNotDistinctFrom", BINDS_COMPARISON},
	{"IS DISTINCT FROM", "isDistinctFrom", BINDS_IS},
	{"IS NOT DISTINCT FROM", "isNotDistinctFrom", BINDS_IS},
	{"||", "concat", BINDS_CONCAT, SHAPE_CHAIN},
	{"+", "plus", BINDS_SUM},
	{"-", "minus", BINDS_SUM},
	{"*", "multiply", BINDS_PRODUCT},
	{"/", "divide", BINDS_PRODUCT},
	{"%", "modulo", BINDS_PRODUCT},
	{"MOD", "modulo", BINDS_PRODUCT},
	{"DIV", "intDiv", BINDS_PRODUCT},
};

static const ChRefusal refused_operators[] = {
	{"COLLATE", "PostgreSQL has its own COLLATE clause."},
	{NULL},
};

/* Words that end an expression or a table, and so are no alias without AS. */
static const char *const clause_words[] = {
	"ALL",	  "AND",	 "ANTI",   "ANY",	 "ARRAY",  "AS",		"ASOF",		"COMMENT",
	"CROSS",  "EXCEPT",	 "FINAL",  "FORMAT", "FROM",   "FULL",		"GLOBAL",	"GROUP",
	"HAVING", "INNER",	 "INTO",   "JOIN",	 "LEFT",   "LIMIT",		"NOT",		"OFFSET",
	"ON",	  "OR",		 "ORDER",  "PASTE",	 "RIGHT",  "INTERSECT", "PREWHERE", "QUALIFY",
	"SAMPLE", "SELECT",	 "SEMI",   "UNION",	 "USING",  "SETTINGS",	"WHERE",	"WINDOW",
	"WITH",	  "NATURAL", "CREATE", "INSERT", "SYSTEM", NULL};

static const char *const interval_units[] = {"Microsecond", "Millisecond", "Second", "Minute",
											 "Hour",		"Day",		   "Week",	 "Month",
											 "Quarter",		"Year",		   NULL};

static ChNode *parse_operators(ChParser *p, Precedence loosest);

static bool
is_number(const ChToken *token)
{
	return token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT;
}

/* A string, or a number with its sign; NULL if none comes next. */
ChNode *
ch_parse_literal(ChParser *p)
{
	ChSpot spot = ch_here(p);
	bool negative = is_number(ch_peek(p, 1)) && ch_accept(p, "-");
	const ChToken *token = ch_peek(p, 0);

	if (token->kind != TOKEN_STRING && !is_number(token))
		return NULL;
	ch_take(p);
	return ch_make_node(token->kind == TOKEN_STRING	   ? NODE_STRING
						: token->kind == TOKEN_INTEGER ? NODE_INTEGER
													   : NODE_FLOAT,
						negative ? psprintf("-%s", token->text) : token->text, NIL,
						ch_since(p, spot));
}

const char *
ch_parse_alias(ChParser *p, bool as_is_optional)
{
	if (ch_accept(p, "AS"))
		return ch_expect_name(p);
	if (as_is_optional && ch_token_is_name(ch_peek(p, 0)) &&
		!ch_token_in(ch_peek(p, 0), clause_words))
		return ch_take(p)->text;
	return NULL;
}

static ChNode *
attach_alias(ChParser *p, ChNode *node, const char *alias)
{
	if (!alias)
		return node;
	if (node->alias || node->kind == NODE_STAR)
		ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "expression cannot take the alias \"%s\"",
				 alias);
	node->alias = alias;
	if (p->select)
	{
		p->select->aliases = lappend(p->select->aliases, node);
		if (list_length(p->select->aliases) > CH_MAX_COLUMNS)
			ch_error(node->spot, ERRCODE_TOO_MANY_COLUMNS, "SELECT has more than %d aliases",
					 CH_MAX_COLUMNS);
	}
	return node;
}

ChNode *
ch_parse_aliased(ChParser *p, bool as_is_optional)
{
	ChNode *node = ch_parse_expr(p);

	return attach_alias(p, node, ch_parse_alias(p, as_is_optional));
}

static void
skip_direction(ChParser *p)
{
	if (p->skips_directions && !ch_accept(p, "DESC"))
		ch_accept(p, "ASC");
}

/* Expressions and the symbol that closes them.  FROM and FOR part those of substring(). */
List *
ch_parse_list(ChParser *p, const char *close)
{
	List *items = NIL;

	while (!ch_at(p, close))
	{
		items = lappend(items, ch_parse_aliased(p, false));
		skip_direction(p);
		if (!ch_accept(p, ",") && !ch_accept(p, list_length(items) == 1 ? "FROM" : "FOR"))
			break;
	}
	ch_expect(p, close);
	return items;
}

ChNode *
ch_parse_row(ChParser *p)
{
	ChSpot spot = ch_here(p);
	List *values;

	ch_expect(p, "(");
	values = ch_parse_list(p, ")");
	return ch_make_node(NODE_TUPLE, NULL, values, ch_since(p, spot));
}

static ChNode *
parse_subquery(ChParser *p)
{
	ChNode *node = ch_make_node(NODE_SUBQUERY, NULL, NIL, ch_here(p));

	node->query = ch_parse_query_in_parentheses(p);
	node->spot = ch_since(p, node->spot);
	return node;
}

static ChNode *
parse_parenthesized(ChParser *p)
{
	ChNode *row;

	if (ch_at(p, "( SELECT") || ch_at(p, "( WITH"))
		return parse_subquery(p);
	row = ch_parse_row(p);
	if (list_length(row->args) != 1 || ch_token_is(&p->tokens[p->next - 2], ","))
		return row;
	ch_arg(row, 0)->spot = row->spot;
	return ch_arg(row, 0);
}

static ChNode *
parse_map(ChParser *p, ChSpot spot)
{
	List *args = NIL;

	if (ch_peek(p, 0)->kind == TOKEN_WORD && ch_token_is(ch_peek(p, 1), ":"))
	{
		const char *name = ch_take(p)->text;
		ChNode *type;

		ch_expect(p, ":");
		type = ch_parse_type(p);
		ch_expect(p, "}");
		return ch_make_node(NODE_PARAMETER, name, list_make1(type),
							p->parameter = ch_since(p, spot));
	}
	while (!ch_at(p, "}"))
	{
		args = lappend(args, parse_operators(p, BINDS_OR));
		ch_expect(p, ":");
		args = lappend(args, ch_parse_expr(p));
		if (!ch_accept(p, ","))
			break;
	}
	ch_expect(p, "}");
	return ch_make_call("map", args, ch_since(p, spot));
}

static ChNode *
parse_case(ChParser *p, ChSpot spot)
{
	bool has_subject = !ch_at(p, "WHEN");
	List *args = has_subject ? list_make1(ch_parse_expr(p)) : NIL;

	do
	{
		ch_expect(p, "WHEN");
		args = lappend(args, ch_parse_expr(p));
		ch_expect(p, "THEN");
		args = lappend(args, ch_parse_expr(p));
	} while (ch_at(p, "WHEN"));
	args = lappend(args, ch_accept(p, "ELSE") ? ch_parse_expr(p)
											  : ch_make_node(NODE_NULL, "NULL", NIL, spot));
	ch_expect(p, "END");
	return ch_make_call(has_subject ? "caseWithExpression" : "multiIf", args, ch_since(p, spot));
}

static ChNode *
parse_cast(ChParser *p, ChSpot spot)
{
	ChNode *value = ch_parse_expr(p);
	ChNode *type;

	if (ch_accept(p, ","))
		type = ch_parse_expr(p);
	else
	{
		ch_expect(p, "AS");
		type = ch_parse_type(p);
	}
	ch_expect(p, ")");
	return ch_make_call("CAST", list_make2(value, type), ch_since(p, spot));
}

/* The unit that `word` names, in any case and number; NULL if none. */
static const char *
find_interval_unit(const char *word)
{
	for (const char *const *unit = interval_units; *unit; unit++)
	{
		size_t length = strlen(*unit);

		if (pg_strncasecmp(word, *unit, length) == 0 &&
			(word[length] == '\0' || pg_strcasecmp(word + length, "s") == 0))
			return *unit;
	}
	return NULL;
}

static bool
is_interval_unit(const ChToken *token)
{
	return token->kind == TOKEN_WORD && find_interval_unit(token->text);
}

/* A column may be called interval, too. */
static bool
at_interval(const ChParser *p)
{
	const ChToken *next = ch_peek(p, 1);

	if (!ch_at(p, "INTERVAL"))
		return false;
	if (ch_token_is(next, "-"))
		return is_interval_unit(ch_peek(p, 3));
	if (ch_token_is_name(next) && !ch_token_in(next, clause_words))
		return is_interval_unit(ch_peek(p, 2)) || ch_token_is(ch_peek(p, 2), "(") ||
			   ch_token_is(ch_peek(p, 2), ".") || ch_token_is(ch_peek(p, 2), "*");
	return is_number(next) || next->kind == TOKEN_STRING || ch_token_is(next, "(");
}

/* INTERVAL 5 MINUTE, INTERVAL '5' MINUTE or INTERVAL '5 minutes' */
static ChNode *
parse_interval(ChParser *p, ChSpot spot)
{
	ChNode *count = parse_operators(p, BINDS_SUM);
	const char *unit = "";

	if (count->kind == NODE_STRING)
	{
		const char *digits = count->text + (count->text[0] == '-');

		unit = digits + strspn(digits, "0123456789");
		if (unit == digits)
			ch_error(count->spot, ERRCODE_SYNTAX_ERROR, "invalid interval \"%s\"", count->text);
		count =
			ch_make_node(NODE_INTEGER, pnstrdup(count->text, unit - count->text), NIL, count->spot);
		unit += strspn(unit, " ");
	}
	if (*unit == '\0')
		unit = ch_expect_token(p, TOKEN_WORD, "an interval unit");
	if (!find_interval_unit(unit))
		ch_refuse(spot, psprintf("interval unit \"%s\"", unit), NULL);
	return ch_make_call(psprintf("toInterval%s", find_interval_unit(unit)), list_make1(count),
						ch_since(p, spot));
}

/* EXTRACT(YEAR FROM x) */
static ChNode *
parse_extract(ChParser *p, ChSpot spot)
{
	const char *unit = find_interval_unit(ch_take(p)->text);
	ChNode *time;

	ch_expect(p, "FROM");
	time = ch_parse_expr(p);
	ch_expect(p, ")");
	return ch_make_call(psprintf("to%s", strcmp(unit, "Day") == 0 ? "DayOfMonth" : unit),
						list_make1(time), ch_since(p, spot));
}

/* trim(BOTH 'x' FROM text) */
static ChNode *
parse_trim(ChParser *p, ChSpot spot, const char *function)
{
	ChNode *characters = ch_parse_expr(p);
	ChNode *text;

	ch_expect(p, "FROM");
	text = ch_parse_expr(p);
	ch_expect(p, ")");
	return ch_make_call(function, list_make2(text, characters), ch_since(p, spot));
}

/* dateDiff(day, a, b) needs no quotes. */
static void
quote_unit(const char *function, List *args)
{
	ChNode *unit = list_length(args) >= 3 ? linitial(args) : NULL;

	if ((pg_strncasecmp(function, "date", strlen("date")) == 0 ||
		 pg_strncasecmp(function, "timestamp", strlen("timestamp")) == 0) &&
		pg_strcasecmp(function, "date_format") != 0 && unit && unit->kind == NODE_NAME &&
		find_interval_unit(unit->text))
		unit->kind = NODE_STRING;
}

static ChNode *
parse_call(ChParser *p, ChSpot spot)
{
	const char *name = ch_take(p)->text;
	List *parameters = NIL;
	List *args = NIL;
	bool is_distinct = false;
	ChNode *call;

	for (int lists = 0; lists < 2 && ch_at(p, "("); lists++)
	{
		parameters = args;
		if (ch_at(p, "( SELECT"))
		{
			args = list_make1(parse_subquery(p));
			continue;
		}
		ch_take(p);
		is_distinct |= ch_accept(p, "DISTINCT");
		args = ch_parse_list(p, ")");
	}
	if (!ch_accept(p, "IGNORE NULLS") && ch_accept(p, "RESPECT NULLS"))
		name = psprintf("%s_respect_nulls", name);
	if (ch_accept(p, "FILTER ( WHERE"))
	{
		name = psprintf("%sIf", name);
		args = lappend(args, ch_parse_expr(p));
		ch_expect(p, ")");
	}

	quote_unit(name, args);
	call = ch_make_call(name, args, spot);
	call->parameters = parameters;
	call->is_distinct = is_distinct;
	if (args && (strncmp(name, "dictGet", strlen("dictGet")) == 0 || strcmp(name, "dictHas") == 0 ||
				 strncmp(name, "joinGet", strlen("joinGet")) == 0))
		p->tables = lappend(p->tables, call->dictionary = ch_dictionary_name(linitial(args)));
	if (ch_accept(p, "OVER"))
		call->window = ch_parse_window(p);
	call->spot = ch_since(p, spot);
	return call;
}

static void
parse_star_changes(ChParser *p, ChNode *star)
{
	ChSelect *select = p->select;

	/* The aliases of REPLACE name columns of the star, and are not among the SELECT's own. */
	p->select = NULL;
	for (;;)
	{
		if (ch_at(p, "EXCEPT") && !ch_token_is(ch_peek(p, 1), "SELECT") &&
			!ch_token_is(ch_peek(p, 2), "SELECT") && ch_take(p))
			star->parameters =
				list_concat(star->parameters, ch_accept(p, "(") ? ch_parse_list(p, ")")
																: list_make1(ch_parse_expr(p)));
		else if (ch_accept(p, "REPLACE ("))
			star->args = list_concat(star->args, ch_parse_list(p, ")"));
		else
			break;
	}
	p->select = select;
}

/* Names with points between them, the last of which may be a star. */
static ChNode *
parse_reference(ChParser *p, ChSpot spot)
{
	ChNode *node = ch_make_node(NODE_NAME, NULL, NIL, spot);

	do
	{
		node->qualifier = node->text;
		if (ch_accept(p, "*"))
			node->kind = NODE_STAR;
		else
			node->path = lappend(node->path, (char *) (node->text = ch_expect_name(p)));
		ch_check_depth(spot, list_length(node->path));
	} while (node->kind == NODE_NAME && !is_number(ch_peek(p, 1)) && ch_accept(p, "."));
	if (node->kind == NODE_STAR)
		parse_star_changes(p, node);
	node->spot = ch_since(p, spot);
	return node;
}

/* What follows the point of tuple.1 or tuple.name. */
static ChNode *
parse_position(ChParser *p)
{
	ChSpot spot = ch_here(p);

	if (ch_peek(p, 0)->kind == TOKEN_INTEGER)
		return ch_parse_literal(p);
	return ch_make_node(NODE_STRING, ch_expect_name(p), NIL, spot);
}

static ChNode *
parse_word(ChParser *p, ChSpot spot)
{
	static const char *const never_names[] = {"SELECT", "FROM", "WHERE", NULL};
	const ChToken *next = ch_peek(p, 1);

	if (ch_accept(p, "NULL"))
		return ch_make_node(NODE_NULL, "NULL", NIL, spot);
	if (ch_at(p, "TRUE") || ch_at(p, "FALSE"))
		return ch_make_node(NODE_BOOL, ch_token_is(ch_take(p), "TRUE") ? "true" : "false", NIL,
							spot);
	if (ch_at(p, "INF") || ch_at(p, "NAN"))
		return ch_make_node(NODE_FLOAT, ch_token_is(ch_take(p), "INF") ? "inf" : "nan", NIL, spot);
	if (ch_accept(p, "CAST ("))
		return parse_cast(p, spot);
	if (ch_accept(p, "TRIM ( BOTH"))
		return parse_trim(p, spot, "trimBoth");
	if (ch_accept(p, "TRIM ( LEADING"))
		return parse_trim(p, spot, "trimLeft");
	if (ch_accept(p, "TRIM ( TRAILING"))
		return parse_trim(p, spot, "trimRight");
	if (is_interval_unit(ch_peek(p, 2)) && ch_token_is(ch_peek(p, 3), "FROM") &&
		ch_accept(p, "EXTRACT ("))
		return parse_extract(p, spot);
	if (ch_at(p, "CASE") && next->kind != TOKEN_END && !ch_token_in(next, clause_words) &&
		(next->kind != TOKEN_SYMBOL || ch_token_is(next, "(")) && ch_take(p))
		return parse_case(p, spot);
	if (at_interval(p) && ch_take(p))
		return parse_interval(p, spot);
	if (next->kind == TOKEN_STRING && (ch_at(p, "DATE") || ch_at(p, "TIMESTAMP")))
	{
		const char *function = ch_token_is(ch_take(p), "DATE") ? "toDate" : "toDateTime";
		ChNode *text = ch_parse_literal(p);

		return ch_make_call(function, list_make1(text), ch_since(p, spot));
	}
	if (ch_token_is(next, "("))
		return parse_call(p, spot);
	if (ch_token_in(ch_peek(p, 0), never_names) && next->kind != TOKEN_SYMBOL)
		ch_unexpected(p, "an expression");
	return parse_reference(p, spot);
}

static ChNode *
parse_primary(ChParser *p)
{
	ChSpot spot = ch_here(p);
	ChNode *literal = ch_parse_literal(p);

	if (literal)
		return literal;
	if (ch_peek(p, 0)->kind == TOKEN_WORD)
		return parse_word(p, spot);
	if (ch_peek(p, 0)->kind == TOKEN_QUOTED_NAME || ch_at(p, "*") || ch_at_identifier(p))
		return parse_reference(p, spot);
	if (ch_at(p, "("))
		return parse_parenthesized(p);
	if (ch_accept(p, "{"))
		return parse_map(p, spot);
	if (ch_accept(p, "["))
	{
		List *elements = ch_parse_list(p, "]");

		return ch_make_call("array", elements, ch_since(p, spot));
	}
	ch_unexpected(p, "an expression");
}

static ChNode *
parse_lambda(ChParser *p, ChNode *head)
{
	ChNode *lambda = ch_make_node(NODE_LAMBDA, "lambda", list_make1(ch_parse_expr(p)), head->spot);

	lambda->spot = ch_since(p, head->spot);
	lambda->parameters = head->kind == NODE_TUPLE ? head->args : list_make1(head);
	foreach_ptr (ChNode, node, lambda->parameters)
		if (node->kind != NODE_NAME || node->qualifier)
			ch_error(head->spot, ERRCODE_SYNTAX_ERROR, "parameters of a lambda must be names");
	return lambda;
}

static ChNode *
parse_postfix(ChParser *p)
{
	ChSpot spot = ch_here(p);
	ChNode *node = parse_primary(p);

	for (;;)
	{
		const char *function;
		ChNode *second;

		if (ch_accept(p, "["))
		{
			function = "arrayElement";
			second = ch_parse_expr(p);
			ch_expect(p, "]");
		}
		else if (ch_accept(p, "::"))
		{
			/* 0.29::Decimal(9, 2) reads the digits, where CAST would go through a float. */
			if (node->kind == NODE_FLOAT && p->script[spot.start] != '(')
				node->kind = NODE_STRING;
			function = "CAST";
			second = ch_parse_type(p);
		}
		else if (ch_accept(p, "."))
		{
			function = "tupleElement";
			second = parse_position(p);
		}
		else if (ch_accept(p, "->"))
			return parse_lambda(p, node);
		else
			return node;
		node = ch_make_call(function, list_make2(node, second), ch_since(p, spot));
	}
}

static ChNode *
parse_prefix(ChParser *p)
{
	ChSpot spot = ch_here(p);
	const char *function;
	ChNode *operand;

	if (ch_accept(p, "NOT"))
	{
		function = "not";
		operand = parse_operators(p, BINDS_NOT);
	}
	else if (!is_number(ch_peek(p, 1)) && ch_accept(p, "-"))
	{
		function = "negate";
		operand = parse_operators(p, BINDS_SIGN);
	}
	else if (ch_accept(p, "+"))
		return parse_operators(p, BINDS_SIGN);
	else
		return parse_postfix(p);
	return ch_make_call(function, list_make1(operand), ch_since(p, spot));
}

static List *
parse_between(ChParser *p, ChNode *value, bool is_negated)
{
	ChNode *low = parse_operators(p, BINDS_COMPARISON);
	ChNode *high;

	ch_expect(p, "AND");
	high = parse_operators(p, BINDS_COMPARISON);
	low = ch_make_call(is_negated ? "less" : "greaterOrEquals", list_make2(value, low), low->spot);
	high =
		ch_make_call(is_negated ? "greater" : "lessOrEquals", list_make2(value, high), high->spot);
	return list_make2(low, high);
}

/* The arguments of an operator whose phrase has been taken. */
static List *
parse_operands(ChParser *p, const Operator *op, ChNode *left)
{
	List *args = list_make1(left);

	switch (op->shape)
	{
		case SHAPE_BINARY:
		case SHAPE_CHAIN:
			do
				args = lappend(args, parse_operators(p, op->precedence + 1));
			while (op->shape == SHAPE_CHAIN && ch_accept(p, op->phrase));
			break;
		case SHAPE_POSTFIX:
			break;
		case SHAPE_BETWEEN:
			return parse_between(p, left, strcmp(op->function, "or") == 0);
		case SHAPE_CHOICE:
			args = lappend(args, ch_parse_expr(p));
			ch_expect(p, ":");
			return lappend(args, ch_parse_expr(p));
	}
	return args;
}

static const Operator *
accept_operator(ChParser *p, Precedence loosest)
{
	if (ch_at(p, ",") || ch_at(p, ")"))
		return NULL;

	ch_check_refusals(p, refused_operators);
	for (const Operator *op = operators; op < operators + lengthof(operators); op++)
	{
		if (op->precedence >= loosest && ch_accept(p, op->phrase))
			return op;
	}
	return NULL;
}

static ChNode *
parse_operators(ChParser *p, Precedence loosest)
{
	ChSpot spot = ch_here(p);
	const Operator *op;
	ChNode *node;

	ch_descend(p);
	node = parse_prefix(p);
	while ((op = accept_operator(p, loosest)))
	{
		List *args = parse_operands(p, op, node);

		node = ch_make_call(op->function, args, ch_since(p, spot));
	}
	p->depth--;
	return node;
}

ChNode *
ch_parse_expr(ChParser *p)
{
	const ChToken *after = ch_peek(p, 1);
	ChNode *literal;

	/* The usual case in VALUES. */
	if ((ch_token_is(after, ",") || ch_token_is(after, ")")) && (literal = ch_parse_literal(p)))
		return literal;
	return parse_operators(p, BINDS_CHOICE);
}

/* A table's ORDER BY, whose directions change only how ClickHouse stores the rows. */
ChNode *
ch_parse_directed(ChParser *p)
{
	ChNode *key;

	p->skips_directions = true;
	key = ch_parse_expr(p);
	skip_direction(p);
	p->skips_directions = false;
	return key;
}
