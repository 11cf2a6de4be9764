# The binary tarball, whose program carries every library but glibc.
#
#   make binary-dist                 $(BUILD)/sysgate-VERSION-linux-ARCH.tar.gz, for this processor
#   make binary-dist ARCH=aarch64    or for the other one, after "scripts/setup --binary"
#   ROOTS=FOLDER                     where other systems' files are kept, which checkouts may share

MACHINE := $(shell uname -m)
ARCH ?= $(MACHINE)
GLIBC_FLOOR := 2.34
BINARY_TARBALL := $(BUILD)/sysgate-$(VERSION)-linux-$(ARCH).tar.gz
ROOTS ?= $(abspath $(BUILD))/portable/roots
export ROOTS

LIBRARY_PACKAGES := libseccomp-dev libinih-dev libsodium-dev libjansson-dev libunwind-dev \
	libutf8proc-dev zlib1g-dev libmd-dev libssl-dev libnghttp2-dev
CARRIED_PACKAGES := $(LIBRARY_PACKAGES) liblzma-dev publicsuffix
DEBIAN_NAME_x86_64 := amd64
DEBIAN_NAME_aarch64 := arm64

.PHONY: binary-dist libraries libraries-x86_64 libraries-aarch64

# A program that is linked with a glibc after 2.36 calls functions that the floor lacks. So on such
# a machine, as for another processor, the libraries are Debian 12's.
HAS_OLD_GLIBC = $(filter 2.34 2.35 2.36,$(shell getconf GNU_LIBC_VERSION 2>/dev/null))
IS_FOREIGN = $(if $(and $(HAS_OLD_GLIBC),$(filter $(MACHINE),$(1))),,yes)

libraries: $(if $(call IS_FOREIGN,$(ARCH)),libraries-$(ARCH))
libraries-x86_64 libraries-aarch64: libraries-%:
	@scripts/unpack-root $(ROOTS)/$@ bookworm $(DEBIAN_NAME_$*) libc6-dev $(LIBRARY_PACKAGES) \
		libcriterion-dev publicsuffix

# The settings of a make that builds for the processor $(1), whose libraries are in $(2). Debian's
# cross compilers look in folders of their own before a sysroot.
foreign_settings = BUILD=$(BUILD)/portable/$(1) SYSROOT=$(2) AR=$(1)-linux-gnu-ar \
	CC='$(1)-linux-gnu-gcc --sysroot=$(2) -B$(2)/usr/lib/$(1)-linux-gnu \
	-isystem $(2)/usr/include/$(1)-linux-gnu -isystem $(2)/usr/include' \
	$(if $(filter $(MACHINE),$(1)),,EMULATOR='qemu-$(1) -L $(2)')
STANDALONE_SETTINGS = STANDALONE=yes SANITIZE= \
	$(if $(call IS_FOREIGN,$(ARCH)),$(call foreign_settings,$(ARCH),$(ROOTS)/libraries-$(ARCH)))

binary-dist: $(BINARY_TARBALL)

ifeq ($(STANDALONE),)
$(BINARY_TARBALL): libraries always
	@$(MAKE) $(PARALLEL) $(STANDALONE_SETTINGS) BINARY_TARBALL=$@ $@
else
SUFFIX_LIST := $(SYSROOT)/usr/share/publicsuffix/public_suffix_list.dat
STAGE := $(OUT)/stage

carried = $(shell $(CC) -print-file-name=lib$(1))
LZMA := $(call carried,lzma.so.5)
UNWIND := $(call carried,unwind.so.8)
REMOTE_UNWIND := $(call carried,unwind-$(PROCESSOR).so.8)
CARRIED := LZMA UNWIND REMOTE_UNWIND SUFFIX_LIST
$(OUT)/sysgate: private LINKING += -s

$(addprefix $(OUT)/,helpers/http/main.o helpers/ssh/main.o helpers/unwind/library.o rules/public_suffix.o): \
	private DEFINES += -DSTANDALONE $(foreach name,$(CARRIED),-D$(name)='"$($(name))"')
$(OUT)/helpers/unwind/library.o: $(LZMA) $(UNWIND) $(REMOTE_UNWIND)
$(OUT)/rules/public_suffix.o: $(SUFFIX_LIST)

$(BINARY_TARBALL): $(OUT)/sysgate man always
	@scripts/check-standalone $(GLIBC_FLOOR) $(PRELOAD) $< $(HTTP_HELPER) $(SSH_HELPER) \
		$(LZMA) $(UNWIND) $(REMOTE_UNWIND)
	@rm -rf $(STAGE) && $(MAKE) install DESTDIR=$(STAGE) PREFIX= > /dev/null
	@scripts/gather-licenses $(STAGE)/share/doc/sysgate/licenses '$(SYSROOT)' $(CARRIED_PACKAGES)
	$(call step,pack) cd $(STAGE) && $(CURDIR)/scripts/pack $(abspath $@) $(SOURCE_DATE_EPOCH)
endif
