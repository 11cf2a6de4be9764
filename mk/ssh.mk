# The SSH helper is a program of its own too, so only a run that has an ssh secret loads libcrypto.

SSH_HELPER := $(OUT)/sysgate-ssh
SSH_PARTS := $(filter-out helpers/ssh/main.c,$(SSH_SOURCES))
SSH_SHARES := $(wildcard base/*.c) helpers/confine.c helpers/message.c helpers/serve.c
SSH_ARCHIVE := $(OUT)/libssh.a

$(OUT)/ssh.list: LISTED = $(SSH_PARTS) $(SSH_SHARES)
$(SSH_ARCHIVE): $(patsubst %.c,$(OUT)/%.o,$(SSH_PARTS) $(SSH_SHARES)) $(OUT)/ssh.list
	$(call step,archive) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(SSH_HELPER): $(OUT)/helpers/ssh/main.o $(SSH_ARCHIVE)
	$(call step,link) $(LINK) $(CHECKS) $(if $(SANITIZE),,-s) -o $@ $^ $(call library,crypto) $(LIBRARIES)

$(OUT)/supervisor/ssh/ssh_helper.o $(BUILD)/lint/supervisor/ssh/ssh_helper.c.aarch64: $(SSH_HELPER)
%/ssh_helper.o %/ssh_helper.c.tidy %/ssh_helper.c.aarch64: \
	private DEFINES += -DSSH_HELPER_PROGRAM='"$(SSH_HELPER)"'

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/ssh_agent.o: tests/fixtures/ssh_client.py

$(OUT)/fuzz-ssh: $(SSH_ARCHIVE)
$(OUT)/fuzz-ssh: private LIBRARIES += -lcrypto

$(BUILD)/lint/helpers/ssh/%.aarch64: \
	private DEFINES += -idirafter /usr/include/$(shell $(CC) -print-multiarch)
