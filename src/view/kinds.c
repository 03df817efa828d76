/*
 * kinds.c
 *    The kinds of view, and the options that each takes.
 */
#include "postgres.h"

#include "view/view.h"

static const ViewKind *const kinds[KIND_STATE_TABLE] = {
	[KIND_LIVE] = &live_kind,
	[KIND_INCREMENTAL] = &incremental_kind,
	[KIND_REFRESHABLE] = &refreshable_kind,
};

#define ONLY(kind) (1U << (kind))

static const struct
{
	const char *name;
	size_t offset;
	unsigned kinds;
	const char *hint;
} options[] = {
	{"refresh", offsetof(ViewRequest, refresh), ONLY(KIND_REFRESHABLE),
	 "A view keeps its kind.  Create another one with a refresh clause."},
	{"on_change", offsetof(ViewRequest, on_change), ONLY(KIND_LIVE),
	 "Only live views, which have neither target nor refresh, follow changes to their source."},
	{"scope", offsetof(ViewRequest, scope), ONLY(KIND_REFRESHABLE),
	 "Pass the scope to rebuild_view() or check_view()."},
	{"ttl", offsetof(ViewRequest, ttl), ONLY(KIND_LIVE),
	 "Give the view's target a ttl with set_engine()."},
};

const ViewKind *
view_kind(const Definition *def)
{
	if (def->kind == KIND_STATE_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a state table, not a view", def->name),
				errhint("Change it with set_engine(), and merge it with optimize()."));
	return kinds[def->kind];
}

void
view_check_options(DefinitionKind kind, const ViewRequest *request)
{
	for (size_t i = 0; i < lengthof(options); i++)
	{
		const char *value = *(const char *const *) ((const char *) request + options[i].offset);

		if (view_option_is_set(value) && !(options[i].kinds & ONLY(kind)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s views do not take %s", definition_kind_name(kind), options[i].name),
					errhint("%s", options[i].hint));
	}
}
