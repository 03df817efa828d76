/*
 * fn_logic.c
 *    Conditions, choices and NULL.
 */
#include "postgres.h"

#include "dialect/function/function.h"

/* A result is Bool if any operand is. */
static const ChType *
logical_type(const ChCall *call)
{
	for (int i = 0; i < NARGS; i++)
	{
		if (ARG(i)->type->kind == CH_BOOL)
			return &ch_bool;
	}
	return &ch_uint8;
}

static ChValue *
join_conditions(const ChCall *call)
{
	const char *op = call->function->text;
	ChLevel level = op[1] == 'A' ? LEVEL_AND : LEVEL_OR;
	const ChType *type = logical_type(call);
	List *operands = call->args;

	/* PostgreSQL flattens (a AND b) AND c, and would not find a group's key in it. */
	if ((call->scope->is_grouped || call->scope->optional_keys) && ARG(0)->level == level)
		operands = lcons(ch_literal(&ch_bool, level == LEVEL_AND ? "true" : "false"), operands);
	return ch_as_condition(ch_chain(type, level, op, operands));
}

static ChValue *
invert(const ChCall *call)
{
	return ch_as_condition(ch_make(logical_type(call), LEVEL_NOT, "NOT %a", ARG(0)));
}

static ChValue *
test_null(const ChCall *call)
{
	return ch_as_condition(ch_typed(
		ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s", ARG(0), call->function->text), &ch_uint8));
}

/* `results` has one more entry than `conditions`. */
static ChValue *
make_case(ChScope *scope, List *conditions, List *results)
{
	const ChType *type = ch_common_type(scope, results);
	List *arms = NIL;
	ListCell *condition;
	ListCell *result;
	Oid oid;

	/* Unlike a cast, this makes a String of a FixedString with its padding. */
	foreach (result, type->size == 0 ? results : NIL)
		if (ch_is_fixed_text(((ChValue *) lfirst(result))->type))
			lfirst(result) = ch_without_padding(ch_padded_text(lfirst(result)));
	oid = ch_unify(scope, results, type);
	forboth (condition, conditions, result, results)
		arms = lappend(arms, ch_make(type, LEVEL_ATOM, "WHEN %v THEN %v",
									 ch_condition(scope, lfirst(condition)), lfirst(result)));
	return ch_held_as(ch_typed(ch_make(type, LEVEL_ATOM, "CASE %v ELSE %v END",
									   ch_chain(type, LEVEL_OR, " ", arms), llast(results)),
							   type),
					  oid);
}

/* Equality under which NULL equals NULL, also in a tuple.  It may give NULL for false. */
static ChValue *
is_same(ChScope *scope, ChValue *a, ChValue *b)
{
	List *tests = NIL;
	ListCell *x;
	ListCell *y;

	if (ch_is_null(b))
		return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r IS NULL", a));
	if (a->type->is_nullable && b->type->is_nullable)
		return ch_as_condition(ch_make(&ch_uint8, LEVEL_OR, "%l OR (%a IS NULL AND %a IS NULL)",
									   ch_compare(scope, a, "=", b), a, b));
	if (!a->type->fields || list_length(a->type->fields) != list_length(b->type->fields))
		return ch_compare(scope, a, "=", b);
	forboth (x, ch_tuple_elements(a), y, ch_tuple_elements(b))
		tests = lappend(tests, is_same(scope, lfirst(x), lfirst(y)));
	return ch_as_condition(ch_chain(&ch_uint8, LEVEL_AND, " AND ", tests));
}

static ChValue *
is_not_distinct(const ChCall *call)
{
	return ch_as_condition(ch_typed(
		ch_make(&ch_uint8, LEVEL_COMPARISON, "%a IS TRUE", is_same(call->scope, ARG(0), ARG(1))),
		&ch_uint8));
}

static ChValue *
choose(const ChCall *call)
{
	int first = strcmp(call->function->name, "caseWithExpression") == 0;
	List *conditions = NIL;
	List *results = NIL;

	if ((NARGS - first) % 2 == 0)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "function %s needs a last argument, for when no condition holds",
				 call->node->text);
	for (int i = first; i + 1 < NARGS; i += 2)
	{
		conditions = lappend(conditions, first ? is_same(call->scope, ARG(0), ARG(i)) : ARG(i));
		results = lappend(results, ARG(i + 1));
		ch_spend(call->scope->script, call->node->spot,
				 strlen(((ChValue *) llast(conditions))->sql));
	}
	return make_case(call->scope, conditions, lappend(results, llast(call->args)));
}

/* Gives NULL only if every argument is NULL. */
static ChValue *
pick_one(const ChCall *call, List *args, bool compares)
{
	const ChType *type = ch_common_type(call->scope, args);
	Oid oid = ch_unify(call->scope, args, type);

	foreach_ptr (ChValue, value, args)
		if (!value->type->is_nullable)
			type = ch_nullable_if(type, false);
	if (compares && (type->kind == CH_UUID || (type->kind == CH_ENUM && !type->sql_name) ||
					 type->kind > CH_ARRAY))
		ch_wrong_argument(call->scope, call->node->text, linitial(args));
	if (compares)
		linitial(args) = ch_collated(linitial(args));
	return ch_held_as(
		ch_typed(ch_make(type, LEVEL_ATOM, "%s(%L)", call->function->text, args), type), oid);
}

/* Arguments after one that cannot be NULL do not count, even for the type. */
static ChValue *
first_not_null(const ChCall *call)
{
	int count = 1;

	while (count < NARGS && ARG(count - 1)->type->is_nullable)
		count++;
	return count == 1 ? ARG(0) : pick_one(call, list_truncate(call->args, count), false);
}

/* Of two floats, either of which is nan, ClickHouse gives the second.  Otherwise it skips nan. */
static ChValue *
extreme(const ChCall *call)
{
	const ChType *type = ch_common_type(call->scope, call->args);
	bool is_greatest = strcmp(call->function->name, "greatest") == 0;
	ChValue *least;
	ListCell *cell;

	if (type->kind == CH_FLOAT && NARGS == 2 && !type->is_nullable)
		return ch_exact(ch_held_as(ch_make(type, LEVEL_ATOM, "matview_ch.float_extreme(%v, %v, %s)",
										   ch_float(ch_exact(ARG(0))), ch_float(ch_exact(ARG(1))),
										   is_greatest ? "true" : "false"),
								   FLOAT8OID));
	if (type->kind != CH_FLOAT || !is_greatest)
		return pick_one(call, call->args, true);
	foreach (cell, call->args)
	{
		ChValue *value = ch_exact(ch_convert(call->scope, lfirst(cell), type));

		lfirst(cell) = ch_make(value->type, LEVEL_AFFIX, "-%a", value);
	}
	least = pick_one(&(ChCall){call->scope, &(ChFunction){.text = "least"}, call->node}, call->args,
					 true);
	return ch_make(least->type, LEVEL_AFFIX, "-%v", least);
}

static ChValue *
null_if(const ChCall *call)
{
	ChValue *value = ch_storable(ARG(0));
	const ChType *type = ch_nullable_if(value->type, true);

	if (ch_is_null(ARG(0)))
		return ARG(0);

	/* nullif() would give the type in which it compares. */
	if (ARG(1)->literal && ARG(1)->type->kind == type->kind &&
		(type->kind == CH_STRING || (type->kind == CH_INT && ARG(1)->oid != NUMERICOID)))
		return ch_held_as(ch_make(type, LEVEL_ATOM, "nullif(%v, %v)", value, ARG(1)), value->oid);
	return ch_held_as(ch_make(type, LEVEL_ATOM, "CASE WHEN %v THEN NULL ELSE %v END",
							  ch_compare(call->scope, ARG(0), "=", ARG(1)), value),
					  value->oid);
}

static ChValue *
assume_not_null(const ChCall *call)
{
	if (!ARG(0)->type->is_nullable)
		return ARG(0);
	return ch_or_zero(ch_typed(ARG(0), ch_nullable_if(ARG(0)->type, false)));
}

static ChValue *
to_nullable(const ChCall *call)
{
	return ch_typed(ARG(0), ch_nullable_if(ARG(0)->type, true));
}

static ChValue *
itself(const ChCall *call)
{
	return ARG(0);
}

static ChValue *
throw_if(const ChCall *call)
{
	return ch_as_stable(
		ch_typed(ch_make(&ch_uint8, LEVEL_ATOM, "matview_ch.throw_if(%v, %q)", ARG(0),
						 NARGS > 1 ? ARG(1)->literal : "value passed to throwIf is not zero"),
				 &ch_uint8));
}

static ChValue *
draw(const ChCall *call)
{
	/* Each use of an alias repeats its text, and would draw again. */
	if (call->node->is_drawn || call->scope->each)
		ch_refuse(call->node->spot, "a second use of a random value", "Draw it in a subquery.");
	call->node->is_drawn = call->scope->select != NULL;
	return ch_as_stable(ch_fill(call->function->result, call->function->text, NIL));
}

const ChFunction ch_logic_functions[] = {
	{"and", "CC*", join_conditions, " AND ", .flags = TAKES_NULL},
	{"or", "CC*", join_conditions, " OR ", .flags = TAKES_NULL},
	{"not", "C", invert, .flags = ANY_CASE},
	{"isNull", "x", test_null, "IS NULL", .flags = TAKES_NULL | ANY_CASE},
	{"isNotNull", "x", test_null, "IS NOT NULL", .flags = TAKES_NULL},
	{"isNotDistinctFrom", "xx", is_not_distinct, .flags = TAKES_NULL},
	{"if", "xxx", choose, .flags = TAKES_NULL | ANY_CASE},
	{"multiIf", "xxx*", choose, .flags = TAKES_NULL},
	{"caseWithExpression", "xxxx*", choose, .flags = TAKES_NULL},
	{"coalesce", "x*", first_not_null, "coalesce", .flags = TAKES_NULL | ANY_CASE},
	{"ifNull", "xx", first_not_null, "coalesce", .flags = TAKES_NULL | ANY_CASE},
	{"nullIf", "xx", null_if, .flags = TAKES_NULL | ANY_CASE},
	{"greatest", "x*", extreme, "greatest", .flags = TAKES_NULL | ANY_CASE},
	{"least", "x*", extreme, "least", .flags = TAKES_NULL | ANY_CASE},
	{"assumeNotNull", "x", assume_not_null},
	{"toNullable", "x", to_nullable},
	{"identity", "x", itself},
	{"ignore", "?x*", NULL, "0", &ch_uint8, TAKES_NULL, INT4OID},
	{"indexHint", "?x*", NULL, "1", &ch_uint8, TAKES_NULL, INT4OID},
	{"throwIf", "C?K", throw_if},
	{"generateUUIDv4", "", draw, "gen_random_uuid()", &ch_uuid},
	{"generateUUIDv7", "", draw, "matview_ch.uuid_v7()", &ch_uuid},
	{"generateULID", "", draw, "matview_ch.ulid(matview_ch.uuid_v7())", &ch_string},
	{"rand64", "", draw,
	 "matview_ch.big_endian(substr(sha256(uuid_send(gen_random_uuid())), 1, 8))", &ch_wide_uint64},
	{"rand", "", draw, "floor(random() * 4294967296)::bigint", &ch_uint32, ANY_CASE},
	{"randCanonical", "", draw, "random()", &ch_float64},
	{NULL},
};
