EXTENSION = matview_ch
EXTVERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
MODULE_big = matview_ch
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*/*.c src/*/*/*.c)))

# The install script is its numbered parts, in order.
SQL_PARTS = $(sort $(wildcard sql/[0-9]*.sql))
FRESH_SCRIPT = sql/$(EXTENSION)--$(EXTVERSION).sql

# So is the update from the last release: the parts that it lacked, and the changes to the others.
NEW_PARTS = $(wildcard $(patsubst %,sql/%_*.sql,26 35 36 53 65 75 8[5-9]))
CHANGES = $(wildcard sql/update/*.sql)
UPDATE_PARTS = $(foreach name,$(sort $(notdir $(NEW_PARTS) $(CHANGES))), \
	$(filter %/$(name),$(NEW_PARTS) $(CHANGES)))
UPDATE_SCRIPT = sql/$(EXTENSION)--0.1.0--$(EXTVERSION).sql
DATA_built = $(FRESH_SCRIPT) $(UPDATE_SCRIPT)

REGRESS = $(sort $(basename $(notdir $(wildcard test/sql/*.sql))))
REGRESS_OPTS = $(TEST_OPTS)
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = $(TEST_OPTS)
TEST_OPTS = --inputdir=test --outputdir=. --no-locale --encoding=UTF8 \
	--load-extension=$(EXTENSION) --launcher='test/lib/without-background $(bindir)'
TAP_TESTS = 1
PROVE_TESTS = test/t/*.pl

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -MMD -MP
SHLIB_LINK = -llz4
EXTRA_CLEAN = $(OBJS:.o=.d)

# Nothing here gains from being inlined by the JIT.
override with_llvm = no

# These install what they need, so they must work before PostgreSQL is there.
TASKS = demo psql verify dashboard dashboard-test \
	test soak sanitize valgrind fuzz lint bench dist deb distcheck

PG_CONFIG ?= pg_config
ifneq ($(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)),)
# Released install scripts and updates.  To the tasks, DATA is a file of flights.
DATA = $(filter-out $(DATA_built),$(wildcard sql/$(EXTENSION)--*.sql))
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
endif

ifeq ($(PORTNAME),linux)
SHLIB_LINK += -Wl,--version-script=src/exports.map
endif

# Before version 12, GCC vectorizes no loop at -O2.
src/aggregate/hyperloglog.o: CFLAGS += $(CFLAGS_VECTORIZE)

$(FRESH_SCRIPT): $(SQL_PARTS)
	cat $^ > $@

$(UPDATE_SCRIPT): $(UPDATE_PARTS)
	cat $^ > $@

-include $(OBJS:.o=.d)

# PG=15|16|17|18|cassert chooses the PostgreSQL for any of these.
.PHONY: $(TASKS)
$(TASKS): export JOBS ?= $(shell nproc)

demo psql verify dashboard dashboard-test:
	@scripts/setup $@
	@scripts/demo $@

test:
	@scripts/setup test
	@scripts/test $(TESTS)

soak:
	@scripts/setup test
	@SOAK=1 TEST_TIMEOUT=0 scripts/test $(or $(TESTS),`grep -lw rounds test/t/*.pl`)
	@PG=cassert scripts/setup test
	@PG=cassert TEST_TIMEOUT=0 scripts/test $(TESTS)

sanitize:
	@scripts/setup test
	@scripts/sanitize address $(TESTS)

valgrind:
	@scripts/setup test valgrind
	@scripts/sanitize valgrind $(TESTS)

fuzz:
	@scripts/setup fuzz
	@scripts/fuzz $(FUZZ)

lint:
	@scripts/setup lint
	@scripts/lint

bench:
	@scripts/setup bench
	@scripts/bench $(BENCH) $(if $(QUICK),--quick) $(if $(PUBLISH),--publish) \
		$(SCALE:%=--scale=%) $(PATIENCE:%=--patience=%) $(PEERS:%=--peers=%) \
		$(if $(DATA),--data="$$DATA")

dist deb distcheck:
	@scripts/setup $@
	@scripts/package $@
