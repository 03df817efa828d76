/*
 * read_text.c
 *    Reads a value from text as ClickHouse does.
 *
 * PostgreSQL's input functions would take 'today' and ' 1', round where
 * ClickHouse truncates, and follow DateStyle.
 */
#include "postgres.h"

#include <arpa/inet.h>
#include <math.h>
#include <sys/socket.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "dialect/runtime/scalar.h"

#define DIGITS "0123456789"

/* A whole number above this, read as a DateTime64, counts ticks and not seconds. */
#define LAST_SECOND INT64CONST(10413792000)

Datum
ch_numeric(const char *text)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

static bool
scan_wide_integer(const char *text, const ChType *type, Datum *value)
{
	Datum limit = DirectFunctionCall2(numeric_power, ch_numeric("2"),
									  ch_numeric(psprintf("%d", type->bits - type->is_signed)));

	if (strlen(text) > 1000)
		return false;
	*value = ch_numeric(text);
	return DatumGetBool(DirectFunctionCall2(*text == '-' ? numeric_le : numeric_lt,
											DirectFunctionCall1(numeric_abs, *value), limit));
}

static bool
scan_integer(const char *text, const ChType *type, Datum *value)
{
	const char *digits = text + (*text == '+' || (*text == '-' && type->is_signed));
	int64 number;

	if (*digits == '\0' || digits[strspn(digits, DIGITS)] != '\0')
		return false;
	if (type->is_wide)
		return scan_wide_integer(text, type, value);
	errno = 0;
	number = strtoi64(text, NULL, 10);

	/* ClickHouse has such a number, so toUInt64OrZero must not call it zero. */
	if (errno != 0 && !type->is_signed && type->bits == 64 &&
		(errno = 0, strtou64(text, NULL, 10), errno == 0))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("reading a UInt64 of 2^63 or more from a string is not supported"),
				errhint("Write toUInt64(toUInt128(text))."));
	if (errno != 0 || number < ch_int_min(type) || number > ch_int_max(type))
		return false;
	*value = Int32GetDatum(number);
	if (ch_type_oid(type) == INT8OID)
		*value = Int64GetDatum(number);
	return true;
}

/* Digits with an optional sign, point and exponent. */
static bool
is_decimal_number(const char *text)
{
	size_t digits;

	text += (*text == '+' || *text == '-');
	text += digits = strspn(text, DIGITS);
	if (*text == '.')
	{
		digits += strspn(++text, DIGITS);
		text += strspn(text, DIGITS);
	}
	if (*text == 'e' || *text == 'E')
	{
		text += 1 + (text[1] == '+' || text[1] == '-');
		if (strspn(text, DIGITS) == 0)
			return false;
		text += strspn(text, DIGITS);
	}
	return digits > 0 && *text == '\0';
}

static bool
scan_float(const char *text, const ChType *type, Datum *value)
{
	const char *word = text + (*text == '+' || *text == '-');

	if (!is_decimal_number(text) && pg_strcasecmp(word, "inf") != 0 &&
		pg_strcasecmp(word, "infinity") != 0 && pg_strcasecmp(word, "nan") != 0)
		return false;
	*value =
		type->bits == 32 ? Float4GetDatum(strtof(text, NULL)) : Float8GetDatum(strtod(text, NULL));
	return true;
}

static bool
scan_decimal(const char *text, const ChType *type, Datum *value)
{
	const char *exponent = strpbrk(text, "eE");
	int whole_digits = type->size - type->scale;

	if (!is_decimal_number(text) || strlen(text) > 1000 || (exponent && strlen(exponent) > 5))
		return false;
	*value = DirectFunctionCall2(numeric_trunc, ch_numeric(text), Int32GetDatum(type->scale));

	/* A float is enough to tell that it fits, except near the limit. */
	return fabs(strtod(text, NULL)) < pow(10, whole_digits) / 2 ||
		   DatumGetBool(DirectFunctionCall2(numeric_lt, DirectFunctionCall1(numeric_abs, *value),
											ch_numeric(psprintf("1e%d", whole_digits))));
}

static bool
scan_bool(const char *text, Datum *value)
{
	static const char *const words[] = {"false", "true", "0", "1", "f",	  "t",
										"no",	 "yes",	 "n", "y", "off", "on"};

	for (int i = 0; i < lengthof(words); i++)
	{
		*value = BoolGetDatum(i % 2);
		if (pg_strcasecmp(text, words[i]) == 0)
			return true;
	}
	return false;
}

/* Takes from `min` to `max` digits. */
static bool
take_number(const char **text, int min, int max, int *number)
{
	int count = 0;

	for (*number = 0; count < max && **text >= '0' && **text <= '9'; count++)
		*number = *number * 10 + *(*text)++ - '0';
	return count >= min;
}

static bool
take_one_of(const char **text, const char *characters)
{
	if (**text == '\0' || !strchr(characters, **text))
		return false;
	(*text)++;
	return true;
}

static bool
take_date(const char **text, DateADT *date)
{
	int year;
	int month;
	int day;
	bool is_separated;

	if (!take_number(text, 4, 4, &year))
		return false;
	is_separated = take_one_of(text, "-/.");
	if (!take_number(text, is_separated ? 1 : 2, 2, &month) ||
		(is_separated && !take_one_of(text, "-/.")) ||
		!take_number(text, is_separated ? 1 : 2, 2, &day) || year == 0 || month < 1 || month > 12 ||
		day < 1 || day > day_tab[isleap(year)][month - 1])
		return false;
	*date = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
	return true;
}

/* Microseconds, of which only `scale` digits count. */
static int64
take_fraction(const char **text, int scale)
{
	int64 fraction = 0;

	if (take_one_of(text, "."))
	{
		for (int unit = USECS_PER_SEC / 10; **text >= '0' && **text <= '9'; unit /= 10, (*text)++)
			fraction += scale-- > 0 ? (**text - '0') * unit : 0;
	}
	return fraction;
}

static bool
take_time(const char **text, int scale, int64 *time)
{
	int hour;
	int minute;
	int second = 0;

	if (!take_number(text, 2, 2, &hour) || !take_one_of(text, ":") ||
		!take_number(text, 2, 2, &minute) ||
		(take_one_of(text, ":") && !take_number(text, 2, 2, &second)))
		return false;
	*time = ((hour * 60 + minute) * 60 + second) * USECS_PER_SEC + take_fraction(text, scale);
	return hour < 24 && minute < 60 && second < 60;
}

/* Z, UTC, +02, +0200 or +02:00, and nothing after it. */
static bool
scan_offset(const char *text, int64 *offset)
{
	int sign;
	int hours;
	int minutes = 0;

	take_one_of(&text, " ");
	*offset = 0;
	if (strcmp(text, "Z") == 0 || strcmp(text, "UTC") == 0)
		return true;
	sign = *text == '-' ? -1 : 1;
	if (!take_one_of(&text, "+-") || !take_number(&text, 2, 2, &hours))
		return false;
	if ((take_one_of(&text, ":") || *text) && !take_number(&text, 2, 2, &minutes))
		return false;
	*offset = sign * (hours * 60 + minutes) * USECS_PER_MINUTE;
	return *text == '\0';
}

/* A count of ticks gets a point, and so becomes one of seconds. */
static const char *
as_seconds(const char *text, int scale)
{
	int digits = strspn(text, DIGITS);

	if (text[digits] != '\0' || digits > 19 || scale == 0 || scale >= digits ||
		strtoi64(text, NULL, 10) <= LAST_SECOND)
		return text;
	return psprintf("%.*s.%s", digits - scale, text, text + digits - scale);
}

static bool
scan_unix_time(const char *text, int scale, TimestampTz *instant)
{
	size_t digits = strspn(text, DIGITS);
	int64 number = strtoi64(text, NULL, 10);
	const char *rest = text + digits;

	if (digits < 9 || digits > 19 || number > LAST_SECOND)
		return false;
	*instant = CH_UNIX_EPOCH + number * USECS_PER_SEC + take_fraction(&rest, scale);
	return *rest == '\0';
}

static bool
scan_datetime(const char *text, const ChType *type, Datum *value)
{
	TimestampTz instant;
	DateADT date;
	int64 time = 0;
	int64 offset;
	const char *whole = text = as_seconds(text, type->scale);

	if (!scan_unix_time(text, type->scale, &instant))
	{
		if (!take_date(&text, &date) ||
			(*text && !(take_one_of(&text, " T") && take_time(&text, type->scale, &time))))
			return false;
		if (*text == '\0')
			instant = ch_from_local(date * USECS_PER_DAY + time, ch_zone(type->zone));
		else if (scan_offset(text, &offset))
			instant = date * USECS_PER_DAY + time - offset;
		else
			return false;
	}
	if (type->bits == 32)
		instant =
			Min(Max(instant, CH_UNIX_EPOCH), CH_UNIX_EPOCH + ch_int_max(type) * USECS_PER_SEC);
	*value = ch_has_nanoseconds(type)
				 ? Int64GetDatum(ch_nanotime(instant, ch_read_nanoseconds(whole, type->scale)))
				 : TimestampTzGetDatum(instant);
	return true;
}

/* A time after the date is dropped.  A date, like a DateTime, stops at the ends of its range. */
static bool
scan_date(const char *text, const ChType *type, Datum *value)
{
	DateADT first = date2j(type->bits == 16 ? 1970 : 1900, 1, 1) - POSTGRES_EPOCH_JDATE;
	DateADT last =
		type->bits == 16 ? first + PG_UINT16_MAX : date2j(2299, 12, 31) - POSTGRES_EPOCH_JDATE;
	DateADT date;
	int64 time;

	if (!take_date(&text, &date) ||
		(*text && !(take_one_of(&text, " T") && take_time(&text, 0, &time))))
		return false;
	*value = DateADTGetDatum(type->is_native ? date : Min(Max(date, first), last));
	return true;
}

static bool
scan_uuid(const char *text, Datum *value)
{
	const char *shape = strlen(text) == 36 ? "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
										   : "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";

	for (int i = 0; shape[i] || text[i]; i++)
	{
		if (shape[i] == 'x' ? !isxdigit((unsigned char) text[i]) : text[i] != shape[i])
			return false;
	}
	*value = DirectFunctionCall1(uuid_in, CStringGetDatum(text));
	return true;
}

static bool
scan_address(const char *text, const ChType *type, Datum *value)
{
	unsigned char address[16];

	if (type->bits == 128 && !strchr(text, ':'))
		text = psprintf("::ffff:%s", text);
	if (inet_pton(type->bits == 32 ? AF_INET : AF_INET6, text, address) != 1)
		return false;
	*value = DirectFunctionCall1(inet_in, CStringGetDatum(text));
	return true;
}

bool
ch_can_scan(const ChType *type)
{
	return (ch_is_number(type) && !type->is_bfloat) || ch_is_time(type) || type->kind == CH_UUID ||
		   type->kind == CH_IP;
}

bool
ch_scan(const char *text, const ChType *type, Datum *value)
{
	switch (type->kind)
	{
		case CH_INT:
			return scan_integer(text, type, value);
		case CH_BOOL:
			return scan_bool(text, value);
		case CH_FLOAT:
			return scan_float(text, type, value);
		case CH_DECIMAL:
			return scan_decimal(text, type, value);
		case CH_DATE:
			return scan_date(text, type, value);
		case CH_DATETIME:
			return scan_datetime(text, type, value);
		case CH_UUID:
			return scan_uuid(text, value);
		case CH_IP:
			return scan_address(text, type, value);
		default:
			return false;
	}
}
