# Tests, fuzzers and benchmarks.
#
#   make test                  unit and end-to-end tests, then most again under ASan and UBSan
#   make test-unit, test-e2e   one kind, in the build that SANITIZE names
#   make test-thread           the suites in which threads meet most, under TSan
#   make test-fuzz             each fuzzer for a few thousand inputs, from a fixed seed
#   make test-slow             the end-to-end suites named slow_*, which the above leave out
#   make test-anywhere         the end-to-end tests inside each of SURROUNDINGS
#   make test-fast             the containment and compatibility suites, with --fast
#   make test-compat           CPython's suites (or COMPAT_SUITES) and many seeded call sequences
#   make test-vm               the end-to-end tests on Debian's kernels, under qemu: test-vm-x86_64, then
#                              test-vm-aarch64 of mk/portable.mk
#   FILTER='suite/name*'       only the tests that match, slow or not
#   SYSGATE_WRAPPER='CMD...'   end-to-end tests start sysgate through this command
#   make fuzz                  each fuzzer in FUZZERS for FUZZ_SECONDS
#   make bench                 each workload, or those named in WORKLOADS, beside its peers
#   BENCH_FLAGS=--busy         with all cores but one kept busy; also --rounds N
#   BASELINE=PROGRAM           and beside that build of sysgate
#   RUNNERS=beside,under       only these; this pair is a run with no section, and one under a section

UNIT_SOURCES ?= $(wildcard tests/unit/*.c)
E2E_SOURCES ?= $(wildcard tests/e2e/*.c)
TEST_SUITES ?= $(if $(FILTER),all,quick)
SURROUNDINGS ?= docker no-landlock no-killable no-ptrace bubblewrap firejail
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
THREADED_SUITES := ask_decider|ask_waiting|courier|hold_two_runs|hosts_connections|http_helper|later_held|run_lifetime|undo_others
# These mount a /proc of their own, or write to it, and Firejail allows neither.
NOT_IN_FIREJAIL := anywhere/*inside_bubblewrap */a_pid_that_is_used* */a_ping_socket \
	ask_rules/*a_lower_id* hold_under/kill_of_every_process hold_under/taking_the_id_of_a_process*

HARNESS_SOURCES := $(wildcard tests/e2e/harness*.c base/*.c)
PROBES := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/probes/*.c))
CRITERION_FLAGS = $(if $(FILTER),--filter '$(FILTER)') $(TEST_FLAGS)
E2E_PROGRAMS := $(OUT)/sysgate $(BUILD)/e2e-tests $(PROBES) $(PROBES:=-static)
E2E_ENVIRONMENT = SYSGATE=$(OUT)/sysgate SYSGATE_PROBES=$(BUILD)/probes \
	SYSGATE_SANITIZER=$(SANITIZE) TEST_SUITES=$(TEST_SUITES)

.PHONY: test test-unit test-e2e test-slow test-anywhere test-fast test-compat test-vm test-programs
.PHONY: test-vm-x86_64 e2e-programs test-thread test-fuzz fuzz run-fuzzers bench

# For root, each test runs once as root and once as an ordinary user, which for most is under ASan.
test:
	@$(MAKE) $(PARALLEL) test-programs SANITIZE=
	@$(MAKE) test-unit SANITIZE=
	@$(MAKE) test-e2e SANITIZE= TEST_USERS=self
	@[ "$$(id -u)" != 0 ] || $(MAKE) test-e2e SANITIZE= TEST_SUITES=bulky TEST_USERS=ordinary
	@$(MAKE) test-sdk SANITIZE=
	@$(MAKE) test-install INSTALL_ROUTES=build SANITIZE=
	@$(MAKE) $(PARALLEL) test-programs SANITIZE=address
	@$(MAKE) test-unit SANITIZE=address
	@$(MAKE) test-e2e SANITIZE=address TEST_SUITES=core TEST_USERS=ordinary

e2e-programs: $(E2E_PROGRAMS)
test-programs: $(OUT)/unit-tests e2e-programs

test-unit: $(OUT)/unit-tests
	@scripts/run-tests unit $< $(CRITERION_FLAGS)

test-e2e: $(E2E_PROGRAMS)
	@$(E2E_ENVIRONMENT) scripts/run-tests e2e $(BUILD)/e2e-tests $(CRITERION_FLAGS)

test-thread:
	@$(MAKE) $(PARALLEL) test-e2e SANITIZE=thread TEST_USERS=ordinary FILTER='@($(THREADED_SUITES))/*'

test-fuzz:
	@$(MAKE) $(PARALLEL) fuzz FUZZ_FLAGS='-seed=1 -runs=5000 -verbosity=0 -print_funcs=0' FUZZ_SECONDS=10

test-slow:
	@$(MAKE) test-e2e TEST_SUITES=slow

test-anywhere:
	@$(MAKE) --keep-going --jobs=1 $(SURROUNDINGS:%=test-inside-%)

test-fast:
	@$(MAKE) test-inside-fast FILTER='@(hold_*|native_*|differential|tools)/*'

# These two stay between a program and its parent, and take its signals. So the whole suite goes inside.
test-inside-bubblewrap: export TESTS_INSIDE = bwrap --dev-bind / / --unshare-user --die-with-parent
test-inside-bubblewrap: export TEST_USERS = ordinary
test-inside-firejail: export TESTS_INSIDE = firejail --quiet --noprofile --nonewprivs
test-inside-firejail: export TEST_USERS = self
test-inside-firejail: export TEST_SUITES = quick
test-inside-firejail: export FILTER ?= !($(subst $() ,|,$(strip $(NOT_IN_FIREJAIL))))

test-inside-%: always
	@echo '== inside $*'
	@SYSGATE_WRAPPER='$(if $(TESTS_INSIDE),,outer $*)' TEST_LACKS='$(*:no-%=%)' $(MAKE) test-e2e

test-compat: $(OUT)/sysgate
	@tests/compat/compare.py --sysgate $< --results $(BUILD)/compat $(COMPAT_FLAGS) $(COMPAT_SUITES)
	@set -e; for way in rewritten fast; do \
		tests/compat/compare.py --sysgate $< --results $(BUILD)/compat --reuse-native --way $$way \
			$(COMPAT_FLAGS) $(COMPAT_SUITES); \
	done
	@$(MAKE) test-e2e FILTER='slow_differential/*'

test-vm:
	@$(MAKE) --keep-going --jobs=1 test-vm-x86_64 test-vm-aarch64

test-vm-x86_64: $(E2E_PROGRAMS)
	@$(E2E_ENVIRONMENT) tests/vm/boot x86_64 $(BUILD)/vm $(BUILD)/e2e-tests $(CRITERION_FLAGS)

$(OUT)/unit.list: LISTED = $(UNIT_SOURCES)
$(OUT)/unit-tests: $(UNIT_SOURCES:%.c=$(OUT)/%.o) $(ARCHIVE) $(OUT)/unit.list
	$(call step,link) $(LINK) $(CHECKS) -o $@ $(filter-out %.list,$^) $(LIBRARIES) -lcriterion

# The end-to-end tests only drive the product, so one plain build of them serves every sanitizer.
$(BUILD)/e2e.list: LISTED = $(E2E_SOURCES)
$(BUILD)/e2e-tests: $(patsubst %.c,$(BUILD)/e2e/%.o,$(sort $(E2E_SOURCES) $(HARNESS_SOURCES))) \
		$(BUILD)/e2e.list
	$(call step,link) $(LINK) -o $@ $(filter %.o,$^) -lcriterion -ljansson -lsodium -lutf8proc

$(BUILD)/e2e/%.o: %.c
	$(call step,compile) $(COMPILE) -O0 -MMD -MP -c -o $@ $<

$(BUILD)/probes/%.o: tests/probes/%.c
	$(call step,compile) $(COMPILE) -MMD -MP -c -o $@ $<

$(PROBES): %: %.o
	$(call step,link) $(LINK) -o $@ $< -lseccomp

$(PROBES:=-static): %-static: %.o
	$(call step,link) $(CC) -static -pthread -s -o $@ $< -lseccomp

fuzz:
	@$(MAKE) run-fuzzers SANITIZE=fuzzer CC=$(FUZZ_CC)

# New inputs and findings stay in the build folder; tests/fuzz/corpus/NAME holds seeds, if any.
run-fuzzers: $(FUZZERS:%=$(OUT)/fuzz-%)
	@set -e; for name in $(FUZZERS); do \
		mkdir -p $(OUT)/corpus/$$name; \
		$(OUT)/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(OUT)/$$name- $(FUZZ_FLAGS) \
			$(OUT)/corpus/$$name $$(ls -d tests/fuzz/corpus/$$name 2>/dev/null); \
	done

$(FUZZERS:%=$(OUT)/fuzz-%): $(OUT)/fuzz-%: $(OUT)/tests/fuzz/%.o $(ARCHIVE)
	$(call step,link) $(LINK) $(CHECKS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

bench: $(OUT)/sysgate $(PROBES)
	@tests/bench/compare.py --sysgate $< --probes $(BUILD)/probes $(BASELINE:%=--baseline %) \
		$(RUNNERS:%=--runners %) $(BENCH_FLAGS) $(WORKLOADS)

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/hosts.o: $(wildcard tests/fixtures/*)
$(BUILD)/e2e/tests/e2e/undo_diff.o: docs/undo.md $(wildcard tests/samples/undo-v*/*)
$(BUILD)/e2e/tests/e2e/ask_decider.o: docs/attach.md
$(BUILD)/e2e/tests/e2e/evidence.o: docs/evidence.md
$(BUILD)/e2e/tests/e2e/evidence_signing.o: $(wildcard tests/samples/signed-*)
$(BUILD)/e2e/tests/e2e/export_formats.o: docs/audit-log.schema.json tests/samples/audit-v1.jsonl
$(BUILD)/e2e/tests/e2e/learn_rules.o: docs/learn.md
$(BUILD)/e2e/tests/e2e/rewrite_explained.o: docs/rewrite.md
$(BUILD)/e2e/tests/e2e/limits_files.o: docs/limits.md
$(OUT)/tests/unit/audit_credential_tables.o: $(wildcard tests/fixtures/*.txt)
$(BUILD)/e2e/tests/e2e/crowd.o: tests/fixtures/crowd.py
