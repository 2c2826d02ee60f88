# Run by install.sh, which passes ROCM, BUILD and HIP_HEADERS.
CFLAGS ?= -O2 -g
# After the system's directories, since the prefix has headers of many unrelated libraries.
FLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -pthread \
	-idirafter $(ROCM)/include $(CFLAGS)
HIP_FLAGS = -D__HIP_PLATFORM_AMD__ -isystem $(HIP_HEADERS)
CLIENT_FLAGS = $(FLAGS) -DKERNELS='"$(BUILD)/kernels.hsaco"' \
	-DRENAMED_KERNELS='"$(BUILD)/renamed.hsaco"'
LINK_ROCM = -L$(ROCM)/lib -Wl,-rpath,$(ROCM)/lib -Wl,--allow-shlib-undefined

# clients/hsa_x_client.c becomes hsa-x-client, and likewise for HIP.
CLIENTS = $(subst _,-,$(basename $(notdir $(wildcard clients/*_client.c))))
PRODUCTS = libsimkfd.so kernels.hsaco renamed.hsaco lib/libstdc++.so.6 $(addprefix bin/,$(CLIENTS))

all: $(addprefix $(BUILD)/,$(PRODUCTS))

$(BUILD)/bin $(BUILD)/compiled:
	mkdir -p $@

# linux/kfd_ioctl.h includes drm/drm.h, which Debian does not ship under that name.
$(BUILD)/include/drm:
	mkdir -p $(@D) && ln -sfn $(ROCM)/include/libdrm $@

# The runtime needs a newer libstdc++ than the system's, even if something else loads one first.
$(BUILD)/lib/libstdc++.so.6:
	mkdir -p $(@D) && ln -sfn $(ROCM)/lib/$(@F) $@

$(BUILD)/libsimkfd.so: $(wildcard sim/*) | $(BUILD)/include/drm
	$(CC) $(FLAGS) -I$(BUILD)/include -shared -fPIC -fvisibility=hidden -o $@ $(filter %.c,$^) -ldl

$(BUILD)/bin/hsa-%: $(wildcard clients/*) | $(BUILD)/bin
	$(CC) $(CLIENT_FLAGS) -o $@ clients/$(subst -,_,$(@F)).c clients/hsa_support.c $(LINK_ROCM) \
		-lhsa-runtime64

$(BUILD)/bin/hip-%: $(wildcard clients/*) | $(BUILD)/bin $(BUILD)/compiled
	$(CC) $(CLIENT_FLAGS) $(HIP_FLAGS) -DCOMPILED='"$(BUILD)/compiled"' -o $@ \
		clients/$(subst -,_,$(@F)).c clients/compiler_cache.c $(LINK_ROCM) -lamdhip64 -lamd_comgr

$(BUILD)/bin/compile-kernels: clients/compile_kernels.c clients/scenario.h | $(BUILD)/bin
	$(CC) $(FLAGS) -o $@ $< $(LINK_ROCM) -lamd_comgr

$(BUILD)/kernels.hsaco: clients/kernels.cl $(BUILD)/bin/compile-kernels
	$(BUILD)/bin/compile-kernels $< $@

# The same size and layout, so that it can take the other's place in memory.
$(BUILD)/renamed.hsaco: clients/kernels.cl $(BUILD)/bin/compile-kernels
	sed s/sim_busy_gemm/sim_busy_conv/ $< >$(BUILD)/renamed.cl
	$(BUILD)/bin/compile-kernels $(BUILD)/renamed.cl $@
