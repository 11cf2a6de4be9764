# Builds sysgate. Installing, the manual, tests and static checks each have a file in mk/.
#
#   make                      $(BUILD)/sysgate
#   make SANITIZE=address     $(BUILD)/address/sysgate, under ASan and UBSan; or SANITIZE=thread
#   make STANDALONE=yes       $(BUILD)/standalone/sysgate, which needs only glibc; see mk/binary.mk
#   make WERROR=-Werror       stops at a warning, as tests and checks do unless WERROR is empty
#   make V=1                  shows each command

BUILD ?= build
CFLAGS ?= -O2 -g

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

sources_under = $(sort $(shell find $(1) -name '$(or $(2),*.c)' 2>/dev/null))
step = @mkdir -p $(@D)$(if $(V),; set -x;, && echo '  $(1) $@' &&)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# The next compiler's new warning must not stop someone who only wants the program.
USER_GOALS := all install uninstall man dist binary-dist deb clean
WERROR ?= $(if $(filter-out $(USER_GOALS) $(BUILD)/%,$(MAKECMDGOALS)),-Werror)
export WERROR

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wundef $(WERROR)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection
OPTIMISES := $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY := -U_FORTIFY_SOURCE $(if $(OPTIMISES),-D_FORTIFY_SOURCE=2)
LINKING := -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

# Loading a shared library adds to every start, so these are linked in where the system has them
# as archives. A distribution, which updates its libraries by themselves, sets STATIC to nothing.
STATIC ?= seccomp inih sodium jansson utf8proc z md $(if $(STANDALONE),ssl crypto nghttp2)
library = $(or $(and $(filter $(1),$(STATIC)),$(filter /%,$(shell $(CC) -print-file-name=lib$(1).a))),-l$(1))
libraries = $(foreach name,$(1),$(call library,$(name)))
LIBRARIES := $(call libraries,seccomp inih sodium jansson utf8proc z md)

# Fortified calls go round the sanitizers' interceptors, so a build has one or the other.
CHECKS_ := $(FORTIFY)
MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Optimising checked code is slow, and the tests run hardly faster for it.
CHECKS_address := $(MEMORY_CHECKS) -Og
CHECKS_thread := -fsanitize=thread
CHECKS_fuzzer := $(MEMORY_CHECKS) -fsanitize=fuzzer-no-link
CHECKS := $(or $(CHECKS_$(SANITIZE)),$(error SANITIZE is "address" or "thread"))
OUT := $(BUILD)$(if $(STANDALONE),/standalone)$(SANITIZE:%=/%)

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(DEFINES) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LINKING) $(LDFLAGS)

SHELL_NAMES := sysgate-sh sysgate-bash
MAIN := cli/main.c
PRECOMPILER := supervisor/notify/precompile.c
# Making this runs a program that was just built, so a cross build sets it to nothing, or names
# an EMULATOR.
PRECOMPILED ?= $(OUT)/filters.o
FOLDERS := base helpers rules audit supervisor undo tools mcp cli
SOURCES := $(call sources_under,$(FOLDERS))
HTTP_SOURCES := $(filter helpers/http/%,$(SOURCES))
SSH_SOURCES := $(filter helpers/ssh/%,$(SOURCES))
LINKED_SOURCES := $(filter-out $(HTTP_SOURCES) $(SSH_SOURCES),$(SOURCES))
PRELOAD_SOURCES := $(call sources_under,preload)
ARCHIVE := $(OUT)/libsysgate.a
PRELOAD := $(BUILD)/preload.so
PROCESSOR = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
COMPLETIONS := cli/completion
VERSION := $(shell sed -n 's/^.define SYSGATE_VERSION "\(.*\)"/\1/p' cli/command.h)
# The date of a release is written down, so that a tarball knows it as well as a clone does.
SOURCE_DATE_EPOCH ?= $(shell date +%s -d "$$(sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)")

.PHONY: all clean always
all: $(OUT)/sysgate $(SHELL_NAMES:%=$(OUT)/%)

$(SHELL_NAMES:%=$(OUT)/%): | $(OUT)/sysgate
	$(call step,link) ln -sf sysgate $@

$(OUT)/sysgate: $(OUT)/$(MAIN:.c=.o) $(PRECOMPILED) $(ARCHIVE)
	$(call step,link) $(LINK) $(CHECKS) -o $@ $^ $(LIBRARIES)

$(OUT)/precompile: $(OUT)/$(PRECOMPILER:.c=.o) $(ARCHIVE)
	$(call step,link) $(LINK) $(CHECKS) -o $@ $^ $(LIBRARIES)

$(OUT)/filters.o: $(OUT)/precompile
	$(call step,compile) $(EMULATOR) $< > $(@:.o=.c) && $(COMPILE) -c -o $@ $(@:.o=.c)

$(ARCHIVE): $(patsubst %.c,$(OUT)/%.o,$(filter-out $(MAIN) $(PRECOMPILER),$(LINKED_SOURCES))) $(OUT)/sources.list
	$(call step,archive) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(OUT)/%.o: %.c
	$(call step,compile) $(COMPILE) $(CHECKS) -MMD -MP -c -o $@ $<

# A list changes only when its files do, so that removing a source relinks what held it.
$(OUT)/sources.list: LISTED = $(LINKED_SOURCES)
%.list: always
	@mkdir -p $(@D) && echo '$(LISTED)' | cmp -s - $@ || echo '$(LISTED)' > $@

# The compiler does not report what .incbin embeds.
$(OUT)/rules/profiles.o: $(wildcard rules/profiles/*.ini)
$(OUT)/$(COMPLETIONS).o: $(wildcard $(COMPLETIONS)/*)

ifneq ($(PRELOAD_SOURCES),)
DEFINES := -DPRELOAD_LIBRARY='"$(PRELOAD)"'
$(OUT)/supervisor/calls/file/preload.o: $(PRELOAD)
endif

# Loaded into programs built on any C library, so it may depend on none, nor on the compiler's
# library, which aarch64 calls for atomics. Each mapping adds to every exec, so it has only two.
# Stack traces and cancelled threads unwind through it, by tables that clang would leave out.
$(PRELOAD): $(PRELOAD_SOURCES) $(call sources_under,preload,*.h)
	$(call step,link) $(CC) $(LANGUAGE) $(WARNINGS) -O2 -U_FORTIFY_SOURCE -fPIC -shared -nostdlib \
		-fvisibility=hidden -fno-stack-protector -ffreestanding -fno-delete-null-pointer-checks \
		-fasynchronous-unwind-tables $(if $(filter aarch64,$(PROCESSOR)),-mno-outline-atomics) \
		-Wl,-Bsymbolic,-z,noseparate-code,-z,norelro,-z,noexecstack -s \
		-o $@ $(PRELOAD_SOURCES)

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD) \( -name deb -o -name real-tools -o -name portable \) -prune -o \
	-type f -name '*.d' -print 2>/dev/null)
