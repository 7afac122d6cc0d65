# Builds the module against the PostgreSQL that PG_CONFIG names.
#   WERROR=yes    treat every warning as an error
#   SANITIZE=yes  add the address and undefined-behaviour sanitizers

MODULE_big = arrow_flight_sql
OBJS = $(patsubst %.c,%.o,$(wildcard *.c))
EXTENSION = arrow_flight_sql
DATA = arrow_flight_sql--1.0.sql
PGFILEDESC = "arrow_flight_sql - Arrow Flight SQL adapter"

PG_CONFIG ?= pg_config

ifeq ($(WERROR),yes)
# As system headers, PostgreSQL's own are not held to these warnings.
PG_CPPFLAGS += -isystem $(shell $(PG_CONFIG) --includedir-server)
PG_CFLAGS += -Wall -Wextra -Werror
endif

ifeq ($(SANITIZE),yes)
PG_CPPFLAGS += -DAFS_SANITIZE
PG_CFLAGS += -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

# JIT has nothing to gain from inlining the module.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard *.h)
