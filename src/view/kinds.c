/*
 * kinds.c
 *    The kinds of view, and the options that each takes.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "definition/expression.h"
#include "view/view.h"

static const ViewKind *const kinds[KIND_STATE_TABLE] = {
	[KIND_LIVE] = &live_kind,
	[KIND_INCREMENTAL] = &incremental_kind,
	[KIND_REFRESHABLE] = &refreshable_kind,
	[KIND_SHARDED] = &sharded_kind,
};

#define ONLY(kind) (1U << (kind))

#define FIELD(name) #name, offsetof(ViewRequest, name)

/* In the order in which show_create gives them. */
const ViewOption view_options[] = {
	{FIELD(refresh), ONLY(KIND_REFRESHABLE), PART_DEFINITION,
	 "To change its kind, use ALTER MATERIALIZED VIEW ... SET (matview_ch.refresh = ...)."},
	{FIELD(on_change), ONLY(KIND_LIVE) | ONLY(KIND_SHARDED), PART_DEFINITION,
	 "Only live views, which have neither target nor refresh, follow changes to their source."},
	{FIELD(scope), ONLY(KIND_REFRESHABLE), PART_SCOPE,
	 "Pass the scope to rebuild_view() or check_view()."},
	{FIELD(ttl), ONLY(KIND_LIVE) | ONLY(KIND_SHARDED), PART_TTL,
	 "Give the view's target a ttl with set_engine()."},
	{FIELD(row_filter), ~0U, PART_ROW_FILTER},
	{FIELD(notify), ONLY(KIND_LIVE) | ONLY(KIND_REFRESHABLE), PART_DEFINITION,
	 "Put a trigger on the view's target.", true},
	{FIELD(rewrite), ONLY(KIND_LIVE), PART_DEFINITION,
	 "Only live views are used by queries on their tables.", true},
	{NULL},
};

const ViewKind *
view_kind(const Definition *def)
{
	if (def->kind == KIND_STATE_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a state table, not a view", def->name),
				errhint("Change it with set_engine(), and merge it with optimize()."));
	return definition_is_sliced(def) ? &sliced_kind : kinds[def->kind];
}

void
view_check_options(DefinitionKind kind, ViewRequest *request)
{
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (view_option_is_set(*view_option_in(request, option)) && !(option->kinds & ONLY(kind)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s views do not take %s", definition_kind_name(kind), option->name),
					errhint("%s", option->hint));
}

const char *
view_option_of(const Definition *def, const ViewOption *option)
{
	return option->part == PART_DEFINITION ? definition_option(def, option->name)
										   : expression_text(def, option->part);
}

bool
view_set_options(Definition *def, ViewRequest *request)
{
	List *before = copyObject(def->options);
	bool rewrite = true;

	if (view_option_is_set(request->rewrite) && !parse_bool(request->rewrite, &rewrite))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("rewrite requires a Boolean value"));
	if (request->rewrite != NULL)
		request->rewrite = rewrite ? "" : "off";
	if (request->notify != NULL && strlen(request->notify) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("channel name \"%s\" is too long", request->notify),
				errhint("Use at most %d bytes.", NAMEDATALEN - 1));
	for (const ViewOption *option = view_options; option->name != NULL; option++)
	{
		const char *value = *view_option_in(request, option);

		if (option->is_verbatim && value != NULL)
			definition_set_option(def, option->name, view_option_is_set(value) ? value : NULL);
	}
	return !equal(before, def->options);
}
