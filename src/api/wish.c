/*
 * wish.c
 *    Reading the options of a view, from a function's arguments or from WITH (...).
 *
 * Both have the same names.  A setting may also be an option of its own.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "api/arguments.h"
#include "api/statements.h"
#include "base/sql.h"
#include "ddl/hints.h"

static List *
settings_of(Jsonb *object)
{
	JsonbIterator *iterator = JsonbIteratorInit(&object->root);
	List *settings = NIL;
	JsonbIteratorToken token;
	JsonbValue item;
	char *name = NULL;

	while ((token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
		if (token == WJB_KEY)
			name = pnstrdup(item.val.string.val, item.val.string.len);
		else if (token == WJB_VALUE && IsAJsonbScalar(&item))
			settings =
				lappend(settings,
						owner_given_setting(
							name, item.type == jbvNull ? NULL
								  : item.type == jbvString
									  ? pnstrdup(item.val.string.val, item.val.string.len)
									  : JsonbToCString(NULL, &JsonbValueToJsonb(&item)->root, 0)));
		else if (token != WJB_BEGIN_OBJECT && token != WJB_END_OBJECT)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("settings must be an object of names and values"),
					errhint("Write something like '{\"TimeZone\": \"Europe/Paris\"}'."));
	return settings;
}

static const ViewOption *
find_option(const char *name)
{
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (strcmp(name, option->name) == 0)
			return option;
	return NULL;
}

static bool *
find_flag(Wish *wish, const char *name)
{
	ViewRequest *request = &wish->request;

	request->wait_given |= strcmp(name, "wait") == 0;
	request->populate_given |= strcmp(name, "populate") == 0;
	return strcmp(name, "wait") == 0		 ? &request->wait
		   : strcmp(name, "populate") == 0	 ? &request->populate
		   : strcmp(name, "or_replace") == 0 ? &wish->or_replace
		   : strcmp(name, "live") == 0		 ? &wish->live
											 : NULL;
}

/* By name, since before ALTER EXTENSION UPDATE a function is declared with fewer arguments. */
Wish
wish_of_call(FunctionCallInfo fcinfo)
{
	Wish wish = {0};
	Oid *types;
	char **names;
	char *modes;

	(void) get_func_arg_info(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid)),
							 &types, &names, &modes);
	for (int i = 1; i < PG_NARGS(); i++)
	{
		bool *flag;

		if (PG_ARGISNULL(i))
			continue;
		if (find_option(names[i]) != NULL)
			*view_option_in(&wish.request, find_option(names[i])) =
				types[i] == BOOLOID ? (PG_GETARG_BOOL(i) ? "true" : "false")
									: argument_text(fcinfo, i);
		else if ((flag = find_flag(&wish, names[i])) != NULL)
			*flag = PG_GETARG_BOOL(i);
		else if (strcmp(names[i], "query") == 0)
			wish.request.query = argument_text(fcinfo, i);
		else if (strcmp(names[i], "target") == 0)
			wish.request.target = PG_GETARG_OID(i);
		else if (strcmp(names[i], "settings") == 0)
			wish.request.settings = settings_of(PG_GETARG_JSONB_P(i));
	}
	return wish;
}

/* RESET of all settings is of those that a view can do without. */
static void
read_settings(ViewRequest *request, const char *name, char *value)
{
	bool is_all = strcmp(name, "settings") == 0;
	bool is_known = is_all;
	List *names = list_make4("live", "target", "populate", "wait");
	ListCell *cell;

	if (is_all && value != NULL)
		request->settings = list_concat(
			request->settings,
			settings_of(DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(value)))));
	foreach (cell, owner_setting_names())
		if (is_all ? value == NULL && owner_is_tuning(lfirst(cell))
				   : pg_strcasecmp(name, lfirst(cell)) == 0)
		{
			request->settings =
				lappend(request->settings, owner_given_setting(lfirst(cell), value));
			is_known = true;
		}
	if (is_known)
		return;
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		names = lappend(names, unconstify(char *, option->name));
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized parameter \"%s.%s\"", EXTENSION_NAME, name),
			errhint("There are %s, or_replace, settings, and each setting by its name.",
					sql_join(names, ", ")));
}

static void
read_option(Wish *wish, DefElem *element, bool resets)
{
	const char *name = element->defname;
	bool *flag = find_flag(wish, name);
	char *value = resets ? NULL : element->arg ? defGetString(element) : "true";

	if (resets && element->arg != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("RESET must not include values for parameters"));
	if (flag != NULL && !resets && !parse_bool(value, flag))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s.%s requires a Boolean value", EXTENSION_NAME, name));
	if ((resets && (flag != NULL || strcmp(name, "target") == 0)) ||
		(flag == &wish->live && !*flag))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot reset or turn off %s.%s", EXTENSION_NAME, name),
			errhint(
				"A view changes kind when it is given matview_ch.live, matview_ch.refresh or matview_ch.target."));

	if (find_option(name) != NULL)
		*view_option_in(&wish->request, find_option(name)) = resets ? "" : value;
	else if (strcmp(name, "target") == 0)
		wish->request.target =
			DatumGetObjectId(DirectFunctionCall1(regclassin, CStringGetDatum(value)));
	else if (flag == NULL)
		read_settings(&wish->request, name, value);
}

bool
wish_take_options(Wish *wish, List **options, bool resets)
{
	List *seen = NIL;
	ListCell *cell;

	foreach (cell, *options)
	{
		DefElem *element = lfirst(cell);

		if (!advice_is_our_option(element))
			continue;
		if (list_member(seen, makeString(element->defname)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("parameter \"%s.%s\" specified more than once", EXTENSION_NAME,
						   element->defname));
		seen = lappend(seen, makeString(element->defname));
		read_option(wish, element, resets);
		*options = foreach_delete_current(*options, cell);
	}
	if (wish->live &&
		(view_option_is_set(wish->request.refresh) || OidIsValid(wish->request.target)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a live view has neither a refresh clause nor a target"),
				errhint("Leave out matview_ch.live, or the other."));
	if (seen != NIL && !OidIsValid(get_extension_oid(EXTENSION_NAME, true)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"%s\" is not installed in this database", EXTENSION_NAME),
				errhint("Run CREATE EXTENSION %s.", EXTENSION_NAME));
	return seen != NIL;
}
