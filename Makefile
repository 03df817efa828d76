EXTENSION = matview_ch
EXTVERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
MODULE_big = matview_ch
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*/*.c)))

# The install script is its numbered parts, in order.
SQL_PARTS = $(sort $(wildcard sql/[0-9]*.sql))
DATA_built = sql/$(EXTENSION)--$(EXTVERSION).sql

REGRESS = $(sort $(basename $(notdir $(wildcard test/sql/*.sql))))
REGRESS_OPTS = --inputdir=test --outputdir=. --load-extension=$(EXTENSION)
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test --outputdir=. --load-extension=$(EXTENSION)
TAP_TESTS = 1
PROVE_TESTS = test/t/*.pl

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -MMD -MP
SHLIB_LINK = -llz4
EXTRA_CLEAN = $(OBJS:.o=.d)

# Nothing here gains from being inlined by the JIT.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(SQL_PARTS)
	cat $^ > $@

-include $(OBJS:.o=.d)
