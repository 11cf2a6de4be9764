# Tests on other systems than this one, whose files are fetched into ROOTS.
#
#   make test-portable               on x86-64: builds with each of TOOLCHAINS and tries the result,
#                                    then tries the binary tarball on each of BARE_ROOTS
#   make test-vm-aarch64             the tarball's program on an arm64 kernel, under qemu
#   FILTER='suite/name*'             those tests, in place of the ones that depend on the processor
#   ARM64_KERNEL=linux-image-arm64   with pages of 4 KiB

# Each is "old", which is gcc 11 and glibc 2.34 from conda-forge, or a compiler in Debian unstable.
TOOLCHAINS ?= old gcc-15 gcc clang
BARE_ROOTS ?= old new
# The other tests have pages of 4 KiB already.
ARM64_KERNEL ?= linux-image-arm64-16k
# Emulation is slow, so these are the tests that lean most on registers, call numbers and pages.
ARM64_TESTS := processor/* anywhere/*container* differential/*allow_everything exec/every_form* \
	exec/the_loader* exec/a_second_thread* fast/reads_are_reported* log_live/a_burst* \
	native_signals/every_kind* native_signals/*static_program native_signals/a_handler_with* \
	process_stacks/a_denied_call* process_stacks/threads* process_stacks/a_broken* \
	rewrite_commands/vfork* rewrite_commands/the_pid* rewrite_fstat/* run_refusals/calls_* \
	run_refusals/an_unknown*
ARM64_FILTER = @($(subst $() ,|,$(strip $(ARM64_TESTS))))

SMOKE_PACKAGES := dash bash coreutils grep sed curl openssl openssh-client

.PHONY: test-portable test-vm-aarch64 boot-aarch64

test-portable: $(if $(BARE_ROOTS),$(BINARY_TARBALL)) libraries-x86_64
	@scripts/unpack-root $(ROOTS)/tools bookworm amd64 $(SMOKE_PACKAGES) busybox-static
	@scripts/unpack-root $(ROOTS)/unstable unstable amd64 $(SMOKE_PACKAGES) $(LIBRARY_PACKAGES) \
		publicsuffix libc6-dev make findutils diffutils gcc gcc-15 clang
	@BUILD=$(BUILD)/portable TARBALL=$(BINARY_TARBALL) CFLAGS='$(CFLAGS)' \
		tests/portable/check $(TOOLCHAINS:%=build:%) $(BARE_ROOTS:%=tarball:%)

test-vm-aarch64: ARCH = aarch64
test-vm-aarch64: libraries-aarch64
	@scripts/unpack-root $(ROOTS)/$(ARM64_KERNEL) trixie arm64 $(ARM64_KERNEL)
	@scripts/unpack-root $(ROOTS)/guest-aarch64 bookworm arm64 $(SMOKE_PACKAGES) busybox-static \
		libc-bin findutils diffutils mawk tar util-linux mount procps bubblewrap strace jq git \
		python3 gcc libc6-dev libcriterion3 libjansson4 libsodium23 libutf8proc2 libseccomp2
	@$(MAKE) $(PARALLEL) $(STANDALONE_SETTINGS) boot-aarch64

boot-aarch64: e2e-programs
	@$(E2E_ENVIRONMENT) TEST_USERS=$${TEST_USERS:-ordinary} GUEST_ROOT=$(ROOTS)/guest-aarch64 \
		KERNEL_ROOT=$(ROOTS)/$(ARM64_KERNEL) tests/vm/boot aarch64 $(BUILD)/vm $(BUILD)/e2e-tests \
		--filter '$(or $(FILTER),$(ARM64_FILTER))' $(TEST_FLAGS)
