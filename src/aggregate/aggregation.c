/*
 * aggregation.c
 *	  One group's progress through an aggregate of any kind and form.
 *
 * A kind knows one way to merge, which is from bytes.  That serves stored
 * states and parallel workers alike, and builds no second accumulator.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "aggregate/aggregation.h"
#include "aggregate/format.h"
#include "aggregate/state.h"
#include "base/compat.h"

/*
 * Most groups of a merge have a single state, and then the answer is that
 * state.  So the first one stays "unread" until something needs what is in it.
 */
struct Aggregation
{
	const StateKind *kind;
	const ValueType *type;
	MemoryContext context;
	Parameter parameter;
	Accumulator *accumulator; /* NULL while there is something unread */
	bytea *unread_state;
	Reader *unread_partial; /* from a parallel worker */
};

static Accumulator *
accumulator_create(const StateKind *kind, const ValueType *type, MemoryContext context)
{
	Accumulator *accumulator = MemoryContextAllocZero(context, kind->size);

	accumulator->kind = kind;
	accumulator->type = type;
	accumulator->context = context;
	return accumulator;
}

static void
merge_payload(Accumulator *accumulator, Reader in)
{
	accumulator->kind->merge(accumulator, &in);
	if (reader_remaining(&in) > 0)
		state_invalid("There are bytes after the end of the state.");
}

static StateHeader
header_of(const bytea *state)
{
	return format_header(VARDATA_ANY(state), VARSIZE_ANY_EXHDR(state));
}

static void
merge_state(Accumulator *accumulator, const StateHeader *header, const bytea *state)
{
	merge_payload(accumulator,
				  format_payload(header, VARDATA_ANY(state), VARSIZE_ANY_EXHDR(state)));
}

static Aggregation *
create(const StateKind *kind, const ValueType *type, MemoryContext context)
{
	Aggregation *aggregation = MemoryContextAlloc(context, sizeof(Aggregation));

	*aggregation = (Aggregation){.kind = kind, .type = type, .context = context};
	return aggregation;
}

static Accumulator *
start_accumulator(Aggregation *aggregation)
{
	Accumulator *accumulator =
		accumulator_create(aggregation->kind, aggregation->type, aggregation->context);

	if (aggregation->unread_state != NULL)
	{
		StateHeader header = header_of(aggregation->unread_state);

		merge_state(accumulator, &header, aggregation->unread_state);
		pfree(aggregation->unread_state);
	}
	else if (aggregation->unread_partial != NULL)
		merge_payload(accumulator, *aggregation->unread_partial);

	aggregation->unread_state = NULL;
	aggregation->unread_partial = NULL;
	return aggregation->accumulator = accumulator;
}

static inline Accumulator *
accumulator_of(Aggregation *aggregation)
{
	return likely(aggregation->accumulator != NULL) ? aggregation->accumulator
													: start_accumulator(aggregation);
}

static void
require_kind(const StateKind *expected, const StateKind *found)
{
	if (unlikely(found != expected))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot merge a state of %s as a state of %s", found->name, expected->name),
				errhint("A state is read only by the aggregate that made it."));
}

static void
require_match(const Aggregation *aggregation, const StateKind *kind, const ValueType *type)
{
	require_kind(aggregation->kind, kind);
	if (unlikely(type->oid != aggregation->type->oid))
		state_invalid("The state's type is not that of its column.");
}

void
aggregation_prepare(const StateKind *kind, Inputs *inputs, MemoryContext context)
{
	bool one_type = kind->types != NULL && !OidIsValid(kind->types[1]);

	inputs->type = value_type_of(one_type ? kind->types[0] : inputs->argument_types[0]);
	if (kind->prepare != NULL)
		kind->prepare(inputs);
	Assert(kind_allows_type(kind, inputs->type->oid));

	inputs->type = value_type_copy(inputs->type, context);
	if (inputs->ordering.type != NULL)
		inputs->ordering.type = value_type_copy(inputs->ordering.type, context);
}

Aggregation *
aggregation_start(const StateKind *kind, const Inputs *inputs, MemoryContext context)
{
	Aggregation *aggregation = create(kind, inputs->type, context);

	start_accumulator(aggregation);
	return aggregation;
}

void
aggregation_add(Aggregation *aggregation, const Inputs *inputs, const NullableDatum *values)
{
	aggregation->kind->add(aggregation->accumulator, inputs, values);
}

Aggregation *
aggregation_merge(Aggregation *aggregation, const StateKind *kind, const bytea *state,
				  MemoryContext context)
{
	StateHeader header = header_of(state);

	if (kind != NULL)
		require_kind(kind, header.kind);
	if (aggregation == NULL)
	{
		aggregation = create(header.kind, header.type, context);
		aggregation->unread_state = MemoryContextAlloc(context, VARSIZE_ANY(state));
		memcpy(aggregation->unread_state, state, VARSIZE_ANY(state));
	}
	else
	{
		require_match(aggregation, header.kind, header.type);
		merge_state(accumulator_of(aggregation), &header, state);
	}
	return aggregation;
}

Aggregation *
aggregation_empty(const StateKind *kind)
{
	return create(kind, value_type_of(kind->types[0]), CurrentMemoryContext);
}

static bool
same_parameter(Parameter a, Parameter b)
{
	switch (a.type)
	{
		case INT4OID:
			return DatumGetInt32(a.value) == DatumGetInt32(b.value);
		case FLOAT8OID:
			return float8_bits(DatumGetFloat8(a.value)) == float8_bits(DatumGetFloat8(b.value));
		default:
			return datum_image_eq(a.value, b.value, false, -1);
	}
}

static pg_noinline void
adopt_parameter(Aggregation *aggregation, Parameter parameter)
{
	if (!OidIsValid(aggregation->parameter.type))
	{
		parameter.value =
			value_copy(value_type_of(parameter.type), parameter.value, aggregation->context);
		aggregation->parameter = parameter;
	}
	else if (!same_parameter(aggregation->parameter, parameter))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the parameter of %s must be the same in every row of a group",
					   aggregation->kind->name));
}

/* Called for each row, and nearly always with the same number. */
void
aggregation_set_parameter(Aggregation *aggregation, Parameter parameter)
{
	if (parameter.type != aggregation->parameter.type ||
		parameter.value != aggregation->parameter.value)
		adopt_parameter(aggregation, parameter);
}

Datum
aggregation_finish(Aggregation *aggregation, bool *isnull)
{
	if (aggregation->unread_state != NULL)
		return aggregation_finalize(aggregation->unread_state, aggregation->parameter, isnull);
	*isnull = false;
	return aggregation->kind->finish(accumulator_of(aggregation), &aggregation->parameter, isnull);
}

bytea *
aggregation_state(Aggregation *aggregation)
{
	if (aggregation->unread_state != NULL)
		return DatumGetByteaPCopy(PointerGetDatum(aggregation->unread_state));
	return format_write(accumulator_of(aggregation));
}

Datum
aggregation_finalize(const bytea *state, Parameter parameter, bool *isnull)
{
	StateHeader header = header_of(state);
	Accumulator *accumulator = accumulator_create(header.kind, header.type, CurrentMemoryContext);

	if (OidIsValid(parameter.type) && !header.kind->takes_parameter)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a state of %s is finalized without a parameter", header.kind->name));
	merge_state(accumulator, &header, state);
	*isnull = false;
	return header.kind->finish(accumulator, &parameter, isnull);
}

bytea *
state_discount(const bytea *total, bytea *removed)
{
	const StateKind *kind = header_of(total).kind;
	Accumulator *rest;

	if (kind->discount == NULL)
		return removed;
	rest = accumulator_of(aggregation_merge(NULL, kind, removed, CurrentMemoryContext));
	return kind->discount(
			   accumulator_of(aggregation_merge(NULL, kind, total, CurrentMemoryContext)), rest)
			   ? format_write(rest)
			   : NULL;
}

void
aggregation_check_state(const char *data, Size length)
{
	StateHeader header = format_header(data, length);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "state check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	format_verify_checksum(data, length);
	merge_payload(accumulator_create(header.kind, header.type, scratch),
				  format_payload(&header, data, length));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

bytea *
aggregation_serialize(Aggregation *aggregation)
{
	const Parameter *parameter = &aggregation->parameter;
	Writer out;

	writer_init(&out, VARHDRSZ, true);
	put_byte(&out, kind_code(aggregation->kind));
	put_varint(&out, aggregation->type->oid);
	put_varint(&out, parameter->type);
	if (OidIsValid(parameter->type))
		value_write(&out, value_type_of(parameter->type), parameter->value);
	aggregation->kind->write(accumulator_of(aggregation), &out);

	SET_VARSIZE(out.buffer.data, out.buffer.len);
	return (bytea *) out.buffer.data;
}

/* The result points into "serialized". */
Aggregation *
aggregation_deserialize(const bytea *serialized)
{
	Reader *in = palloc(sizeof(Reader));
	const StateKind *kind;
	Aggregation *aggregation;

	in->next = (const uint8 *) VARDATA_ANY(serialized);
	in->end = in->next + VARSIZE_ANY_EXHDR(serialized);
	in->local = true;

	kind = kind_by_code(get_byte(in));
	aggregation = create(kind, value_type_of((Oid) get_varint(in)), CurrentMemoryContext);
	aggregation->parameter.type = (Oid) get_varint(in);
	if (OidIsValid(aggregation->parameter.type))
		aggregation->parameter.value = value_read(in, value_type_of(aggregation->parameter.type));
	aggregation->unread_partial = in;
	return aggregation;
}

Aggregation *
aggregation_combine(Aggregation *aggregation, Aggregation *other, MemoryContext context)
{
	if (other->unread_partial == NULL)
		other = aggregation_deserialize(aggregation_serialize(other));
	if (aggregation == NULL)
		aggregation = create(other->kind, value_type_copy(other->type, context), context);

	require_match(aggregation, other->kind, other->type);
	if (OidIsValid(other->parameter.type))
		aggregation_set_parameter(aggregation, other->parameter);
	merge_payload(accumulator_of(aggregation), *other->unread_partial);
	return aggregation;
}
