/*
 * macros.c
 *    The functions that ClickHouse's other functions can express.
 *
 * An inner lambda's parameters start with _, so that they hide no name of an argument.
 */
#include "postgres.h"

#include "dialect/function/function.h"

#define MACRO(name, signature, text)                                                               \
	{                                                                                              \
		name, signature, NULL, text, NULL, IS_MACRO                                                \
	}
#define MACRO_IN_ANY_CASE(name, signature, text)                                                   \
	{                                                                                              \
		name, signature, NULL, text, NULL, IS_MACRO | ANY_CASE                                     \
	}

const ChFunction ch_number_macros[] = {
	MACRO("xor", "xx", "(a, b) -> toUInt8((NOT a) != (NOT b))"),
	MACRO("isDistinctFrom", "xx", "(a, b) -> NOT isNotDistinctFrom(a, b)"),
	MACRO("isNotDistinctFrom", "xx", "(a, b) -> ifNull(a = b, a IS NULL AND b IS NULL)"),
	MACRO("intDivOrZero", "xx", "(a, b) -> if(b = 0, 0, intDiv(a, if(b = 0, 1, b)))"),
	MACRO("moduloOrZero", "xx", "(a, b) -> if(b = 0, 0, a % if(b = 0, 1, b))"),
	MACRO("ifNotFinite", "xx", "(a, b) -> if(isFinite(a), a, b)"),
	MACRO("roundDown", "xx",
		  "(a, b) -> arrayMax(arrayPushBack(arrayFilter(_b -> _b <= a, b), arrayMin(b))) + 0 * a"),
	MACRO("transform", "xxxx", "(a, b, c, d) -> if(has(b, a), c[indexOf(b, a)], d)"),
	MACRO("transform", "xxx", "(a, b, c) -> transform(a, b, c, a)"),
	MACRO("avgWeighted", "xx", "(a, b) -> sum(toFloat64(a) * b) / sumIf(b, a IS NOT NULL)"),
	{NULL},
};

const ChFunction ch_string_macros[] = {
	MACRO_IN_ANY_CASE("left", "xx", "(a, b) -> substring(a, 1, b)"),
	MACRO_IN_ANY_CASE(
		"right", "xx",
		"(a, b) -> if(b = 0, left(a, 0), substring(a, if(b < 0, 1 - b, -least(b, length(a)))))"),
	MACRO_IN_ANY_CASE("mid", "xxx", "(a, b, c) -> substring(a, b, c)"),
	MACRO_IN_ANY_CASE("lcase", "x", "a -> lower(a)"),
	MACRO_IN_ANY_CASE("ucase", "x", "a -> upper(a)"),
	MACRO("positionCaseInsensitive", "xx", "(a, b) -> position(lower(a), lower(b))"),
	MACRO("positionCaseInsensitiveUTF8", "xx",
		  "(a, b) -> positionUTF8(lowerUTF8(a), lowerUTF8(b))"),
	MACRO(
		"replaceOne", "xxx",
		"(a, b, c) -> if(b = '' OR position(a, b) = 0, a, concat(substring(a, 1, position(a, b) - 1), c, substring(a, position(a, b) + length(b))))"),
	MACRO(
		"leftPad", "xxx",
		"(a, b, c) -> concat(substring(repeat(c, b), 1, greatest(b - length(a), 0)), substring(a, 1, b))"),
	MACRO("leftPad", "xx", "(a, b) -> leftPad(a, b, ' ')"),
	MACRO("rightPad", "xxx", "(a, b, c) -> substring(concat(a, repeat(c, b)), 1, b)"),
	MACRO("rightPad", "xx", "(a, b) -> rightPad(a, b, ' ')"),
	MACRO("countSubstrings", "xx",
		  "(a, b) -> toUInt64(intDivOrZero(length(a) - length(replaceAll(a, b, '')), length(b)))"),
	MACRO(
		"substringIndex", "xxx",
		"(a, b, c) -> arrayStringConcat(if(c < 0, arraySlice(splitByString(b, a), c), arraySlice(splitByString(b, a), 1, c)), b)"),
	MACRO("multiSearchAny", "xx", "(a, b) -> arrayExists(_n -> position(a, _n) > 0, b)"),
	MACRO("splitByWhitespace", "x", "a -> extractAll(a, '[^ \\t\\n\\r\\f\\v]+')"),
	{NULL},
};

const ChFunction ch_address_macros[] = {
	MACRO("IPv4NumToString", "x", "a -> toString(toIPv4(a))"),
	MACRO("IPv4StringToNum", "x", "a -> toUInt32(toIPv4(a))"),
	MACRO("IPv4ToIPv6", "x", "a -> toIPv6(toIPv4(a))"),
	MACRO("isIPv4String", "x", "a -> toIPv4OrNull(a) IS NOT NULL OR a != a"),
	{NULL},
};

const ChFunction ch_map_macros[] = {
	MACRO("mapContainsKey", "xx", "(a, b) -> mapContains(a, b)"),
	MACRO("mapContainsValue", "xx", "(a, b) -> has(mapValues(a), b)"),
	MACRO("mapContainsKeyLike", "xx", "(a, b) -> arrayExists(_k -> _k LIKE b, mapKeys(a))"),
	MACRO("mapExtractKeyLike", "xx", "(a, b) -> mapFilter((_k, _v) -> _k LIKE b, a)"),
	MACRO("countEqual", "xx", "(a, b) -> toUInt64(arrayCount(_e -> isNotDistinctFrom(_e, b), a))"),
	{NULL},
};

const ChFunction ch_time_macros[] = {
	MACRO("tumbleStart", "xx", "(a, b) -> toStartOfInterval(a, b)"),
	MACRO("tumbleStart", "xxx", "(a, b, c) -> toStartOfInterval(a, b, c)"),
	MACRO("tumbleEnd", "xx", "(a, b) -> tumbleStart(a, b) + b"),
	MACRO("tumbleEnd", "xxx", "(a, b, c) -> tumbleStart(a, b, c) + b"),
	MACRO("timeSlot", "x", "a -> toStartOfInterval(toDateTime(a), INTERVAL 30 MINUTE)"),
	MACRO("timeSlots", "xx", "(a, b) -> timeSlots(a, b, 1800)"),
	MACRO(
		"timeSlots", "xxx",
		"(a, b, c) -> arrayMap(_n -> a + (_n * c - toUInt32(a)), range(intDiv(toUInt32(a), c), intDiv(toUInt32(a) + b, c) + 1))"),
	MACRO("toYYYYMMDDhhmmss", "x",
		  "a -> toYYYYMMDD(a) * 1000000 + toHour(a) * 10000 + toMinute(a) * 100 + toSecond(a)"),
	MACRO("toMillisecond", "x", "a -> toUInt16(toUnixTimestamp64Milli(toDateTime64(a, 3)) % 1000)"),
	MACRO("toWeek", "x", "a -> toUInt8(intDiv(toDayOfYear(a) + 6 - toDayOfWeek(a, 2), 7))"),
	MACRO("toLastDayOfWeek", "x", "a -> toStartOfWeek(a) + 6"),
	MACRO("toRelativeDayNum", "x", "a -> toUInt16(toDate(a))"),
	MACRO("toRelativeMinuteNum", "x", "a -> intDiv(toUInt32(toDateTime(a)), 60)"),
	MACRO("toRelativeMonthNum", "x", "a -> toUInt16(toYear(a) * 12 + toMonth(a))"),
	MACRO("monthName", "x", "a -> formatDateTime(a, '%M')"),
	MACRO_IN_ANY_CASE("year", "x", "a -> toYear(a)"),
	MACRO_IN_ANY_CASE("quarter", "x", "a -> toQuarter(a)"),
	MACRO_IN_ANY_CASE("month", "x", "a -> toMonth(a)"),
	MACRO_IN_ANY_CASE("day", "x", "a -> toDayOfMonth(a)"),
	MACRO_IN_ANY_CASE("hour", "x", "a -> toHour(a)"),
	MACRO_IN_ANY_CASE("minute", "x", "a -> toMinute(a)"),
	MACRO_IN_ANY_CASE("second", "x", "a -> toSecond(a)"),
	MACRO_IN_ANY_CASE("current_timestamp", "", "() -> now()"),
	MACRO_IN_ANY_CASE("current_date", "", "() -> today()"),
	MACRO_IN_ANY_CASE("addDate", "xx", "(a, b) -> a + b"),
	MACRO_IN_ANY_CASE("subDate", "xx", "(a, b) -> a - b"),
	{NULL},
};
