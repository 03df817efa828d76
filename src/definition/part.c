/*
 * part.c
 *    Naming and finding the internal objects of a view or state table.
 *
 * These names are part of the stored format.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "definition/part.h"

#define PREFIX "_mv_"
#define MAX_SUFFIX 10
#define MAX_STEM ((int) (NAMEDATALEN - sizeof(PREFIX "_") - MAX_SUFFIX))

typedef enum PartClass
{
	RELATION,
	QUERY,
	FUNCTION,
	NUMBERED_FUNCTIONS,
} PartClass;

static const struct
{
	const char *suffix; /* has no underscore */
	PartClass class;
	bool goes_first;
} parts[NUM_PARTS] = {
	[PART_DEFINITION] = {"definition", QUERY, true},
	[PART_QUERY] = {"query", QUERY, true},
	[PART_BLOCK] = {"block", QUERY, true},
	[PART_SCOPE] = {"scope", QUERY, true},
	[PART_TTL] = {"ttl", QUERY, true},
	[PART_ROW_FILTER] = {"filter", QUERY, true},
	[PART_ENGINE] = {"engine", QUERY, true},
	[PART_ROWS] = {"rows", RELATION, false},
	[PART_SLICES] = {"slices", RELATION, false},
	[PART_PLAN] = {"plan", FUNCTION, true},
	[PART_INBOX] = {"inbox", RELATION, false},
	[PART_GAPS] = {"gaps", RELATION, false},
	[PART_PRESENT] = {"present", RELATION, false},
	[PART_PASS] = {"pass", RELATION, false},
	[PART_PENDING] = {"pending", RELATION, false},
	[PART_UNMERGED] = {"unmerged", RELATION, false},
	[PART_TOTALS] = {"totals", QUERY, false},
	[PART_TEMPLATE] = {"template", RELATION, false},
	[PART_FINAL] = {"final", FUNCTION, true},
	[PART_HELPER] = {"helper", NUMBERED_FUNCTIONS, false},
};

/* A long name is cut, and kept distinct by a checksum that is the same everywhere. */
static const char *
stem_of(const char *relname)
{
	int length = strlen(relname);
	pg_crc32c crc;

	if (length <= MAX_STEM)
		return relname;
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, relname, length);
	FIN_CRC32C(crc);
	return psprintf("%.*s_%08x", pg_mbcliplen(relname, length, MAX_STEM - 9), relname, crc);
}

char *
part_name(const char *relname, Part part)
{
	return psprintf(PREFIX "%s_%s", stem_of(relname), parts[part].suffix);
}

char *
part_numbered_name(const char *relname, Part part, int number)
{
	char *name = part_name(relname, part);

	return number == 0 ? name : psprintf("%s%d", name, number);
}

bool
part_is_name(const char *name)
{
	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	for (int part = 0; part < NUM_PARTS; part++)
	{
		const char *rest = strrchr(name, '_') + 1;

		if (strncmp(rest, parts[part].suffix, strlen(parts[part].suffix)) != 0)
			continue;
		rest += strlen(parts[part].suffix);
		if (rest[parts[part].class == NUMBERED_FUNCTIONS ? strspn(rest, "0123456789") : 0] == '\0')
			return true;
	}
	return false;
}

bool
part_has_name(const PartLabel *label, Part part)
{
	const char *name = NameStr(label->name);

	return strncmp(name, PREFIX, strlen(PREFIX)) == 0 &&
		   strcmp(strrchr(name, '_') + 1, parts[part].suffix) == 0;
}

char *
part_whole_name(const char *name, Part part)
{
	const char *stem = name + strlen(PREFIX);
	int length;

	if (!part_is_name(name))
		return NULL;
	length = strrchr(name, '_') - stem;
	if (length <= 0 || length > MAX_STEM - MAX_MULTIBYTE_CHAR_LEN ||
		strcmp(stem + length + 1, parts[part].suffix) != 0)
		return NULL;
	return pnstrdup(stem, length);
}

bool
part_read_label(const ObjectAddress *object, PartLabel *label)
{
	bool is_relation = object->classId == RelationRelationId;
	HeapTuple tuple =
		is_relation || object->classId == ProcedureRelationId
			? SearchSysCache1(is_relation ? RELOID : PROCOID, ObjectIdGetDatum(object->objectId))
			: NULL;

	if (!HeapTupleIsValid(tuple))
		return false;
	if (is_relation)
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		*label = (PartLabel){class->relname, class->relnamespace, class->relowner};
	}
	else
	{
		Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);

		*label = (PartLabel){proc->proname, proc->pronamespace, proc->proowner};
	}
	label->version = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return true;
}

Oid
part_find_relation(Oid namespace, const char *name, Oid owner)
{
	HeapTuple tuple =
		SearchSysCache2(RELNAMENSP, CStringGetDatum(name), ObjectIdGetDatum(namespace));
	Oid relid = InvalidOid;

	if (HeapTupleIsValid(tuple))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		if (class->relowner == owner)
			relid = class->oid;
		ReleaseSysCache(tuple);
	}
	return relid;
}

static Oid
find_function(Oid namespace, const char *name, Oid owner)
{
	HeapTuple tuple =
		SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(name),
						PointerGetDatum(buildoidvector(NULL, 0)), ObjectIdGetDatum(namespace));
	Oid funcid = InvalidOid;

	if (HeapTupleIsValid(tuple))
	{
		Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);

		if (proc->proowner == owner)
			funcid = proc->oid;
		ReleaseSysCache(tuple);
	}
	return funcid;
}

/* These have arguments, of any types. */
static Oid
find_numbered_function(Oid namespace, const char *name, Oid owner)
{
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid funcid = InvalidOid;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (proc->pronamespace == namespace && proc->proowner == owner)
			funcid = proc->oid;
	}
	ReleaseSysCacheList(candidates);
	return funcid;
}

static PartObject *
find_named(Oid namespace, const char *name, Oid owner, Part part, int number)
{
	PartClass class = parts[part].class;
	ObjectAddress address = {ProcedureRelationId};
	PartObject *object;

	if (class == NUMBERED_FUNCTIONS)
		address.objectId = find_numbered_function(namespace, name, owner);
	else if (class != RELATION)
		address.objectId = find_function(namespace, name, owner);
	if (!OidIsValid(address.objectId) && (class == RELATION || class == QUERY))
		ObjectAddressSet(address, RelationRelationId, part_find_relation(namespace, name, owner));
	if (!OidIsValid(address.objectId))
		return NULL;
	object = palloc(sizeof(PartObject));
	*object = (PartObject){part, number, address};
	return object;
}

PartObject *
part_find(Oid namespace, const char *relname, Oid owner, Part part, int number)
{
	return find_named(namespace, part_numbered_name(relname, part, number), owner, part, number);
}

PartObject *
part_find_sibling(const PartLabel *label, Part sibling)
{
	const char *name = NameStr(label->name);

	if (!part_is_name(name))
		return NULL;
	name = psprintf("%.*s_%s", (int) (strrchr(name, '_') - name), name, parts[sibling].suffix);
	return find_named(label->namespace, name, label->owner, sibling, 0);
}

List *
part_list(Oid namespace, const char *relname, Oid owner)
{
	List *objects = NIL;

	for (int part = 0; part < NUM_PARTS; part++)
	{
		int number = parts[part].class == NUMBERED_FUNCTIONS ? 1 : 0;
		PartObject *object;

		while ((object = part_find(namespace, relname, owner, part, number)) != NULL)
		{
			objects = lappend(objects, object);
			if (number++ == 0)
				break;
		}
	}
	return objects;
}

bool
part_is_query(Part part)
{
	return parts[part].class == QUERY;
}

bool
part_goes_first(Part part)
{
	return parts[part].goes_first;
}
