# The commands of the README. Each installs and fetches what it needs; CMake does the building.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
DIST ?= dist
# The oldest glibc that the wheel must run on: Ubuntu 22.04's.
WHEEL_GLIBC ?= 2_35
BUNDLE_BYTES ?= 58000000

export PACKTRAIN := $(abspath $(BUILD))/packtrain
MAKEFLAGS += --no-print-directory
C_FILES = $(sort $(shell find bench examples include src tests -name '*.[ch]' -type f))

.PHONY: all demo test test-build test-targets test-targets-all test-targets-forms test-targets-cuda \
  test-gpu test-sanitizers wheel gpu-bundle test-install parity bench bench-peer bench-peer-tpu \
  lint clean
.NOTPARALLEL:

all:
	@scripts/install-packages.sh build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target cli

demo: all
	$(BUILD)/packtrain ner --model_name_or_path sentence-transformers/all-MiniLM-L6-v2 --device cpu \
	  --train_file examples/ner/train.conll --validation_file examples/ner/validation.conll \
	  --per_device_train_batch_size 16 --learning_rate 3e-4 --num_train_epochs 4 \
	  --do_train --do_eval --output_dir $(BUILD)/demo --overwrite_output_dir
	$(BUILD)/packtrain predict --model_name_or_path $(BUILD)/demo --device cpu \
	  --test_file examples/ner/sentence.conll --output_dir $(BUILD)/demo/tagged --log_level warning >/dev/null
	@echo; tr ' ' '\n' <$(BUILD)/demo/tagged/predictions.txt | paste examples/ner/sentence.conll - | expand -t 14

test-build:
	@scripts/install-packages.sh build test
	@cmake -S . -B $(BUILD) --log-level=WARNING -DPACKTRAIN_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)

test: test-build $(BUILD)/venv-test/ready
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --label-exclude targets
	$(BUILD)/venv-test/bin/pytest -q --numprocesses $(JOBS) --dist loadfile tests/cli tests/python

wheel: $(BUILD)/venv-wheel/ready
	@scripts/install-packages.sh build
	PATH="$(abspath $(BUILD))/venv-wheel/bin:$$PATH" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  scripts/build-wheel.sh $(DIST) $(WHEEL_GLIBC)

gpu-bundle: wheel $(BUILD)/xla_cpu_pjrt.so.xz
	scripts/build-bundle.sh $@ $(DIST)/packtrain-*.whl $(BUILD)/xla_cpu_pjrt.so.xz $(BUNDLE_BYTES)

$(BUILD)/xla_cpu_pjrt.so.xz: requirements/cpu-plugin.txt
	test -f $(BUILD)/plugins/xla_cpu_pjrt.so || scripts/fetch-plugin.sh cpu $(BUILD)/plugins
	strip -o $(@:.xz=) $(BUILD)/plugins/xla_cpu_pjrt.so
	xz --force --threads=$(JOBS) --x86 --lzma2=preset=3 $(@:.xz=)
	@touch $@

test-install: all wheel $(BUILD)/venv-notebook/ready
	@scripts/install-packages.sh test-install
	PACKTRAIN_DIST=$(abspath $(DIST)) $(BUILD)/venv-wheel/bin/pytest -q -rs tests/install
	$(BUILD)/venv-notebook/bin/pip uninstall --quiet --quiet --yes packtrain
	$(BUILD)/venv-notebook/bin/pip install --quiet --disable-pip-version-check $(DIST)/packtrain-*.whl
	$(BUILD)/venv-notebook/bin/pytest -q tests/notebook

# There is no TPU to ask a cloud's metadata server about.
test-targets test-targets-all: export TPU_SKIP_MDS_QUERY = 1
test-targets test-targets-all: test-build $(BUILD)/plugins/libtpu.so $(BUILD)/plugins/oldest-tpu/libtpu.so
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --label-regex '^$(@:test-%=%)$$'

test-targets-forms: test-build $(BUILD)/venv-jax/ready
	JAX_PLATFORMS=cpu $(BUILD)/venv-jax/bin/pytest -q tests/targets

test-targets-cuda: test-build $(BUILD)/plugins/cuda13/ready
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error --label-regex '^targets-cuda$$'

test-targets-all: $(BUILD)/plugins/cuda13/ready

# The test that is left out expects the shapes that the CPU is given.
test-gpu: all $(BUILD)/venv-test/ready
	$(BUILD)/venv-test/bin/pytest -q -rfEs --device cuda -k 'not take_different_paths' \
	  tests/cli/test_gpu.py tests/cli/test_references.py tests/cli/test_invariance.py \
	  tests/cli/test_embed_training.py tests/cli/test_qa.py

test-sanitizers: export LSAN_OPTIONS = suppressions=$(CURDIR)/tests/cli/leaks.supp
test-sanitizers: all
	@$(MAKE) test-build BUILD=$(BUILD)/sanitized \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) -DPACKTRAIN_SANITIZE=ON -DPACKTRAIN_PLUGIN_DIR=$(abspath $(BUILD))/plugins"
	ctest --test-dir $(BUILD)/sanitized --parallel $(JOBS) --output-on-failure --label-exclude targets

.PHONY: fuzz
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
fuzz:
	@scripts/install-packages.sh build test fuzz
	@CC=clang cmake -S . -B $(BUILD)/fuzz --log-level=WARNING $(CMAKE_FLAGS) -DPACKTRAIN_TESTS=ON \
	  -DPACKTRAIN_SANITIZE=ON -DPACKTRAIN_LIBFUZZER=ON -DPACKTRAIN_PLUGIN_DIR=$(abspath $(BUILD))/plugins \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="-O1 -fsanitize=fuzzer-no-link"
	@cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target $(FUZZ_TARGETS:%=fuzz_%)
	@printf '%s\n' $(FUZZ_TARGETS) | xargs -P $(JOBS) -n 1 scripts/fuzz.sh $(BUILD)/fuzz $(FUZZ_SECONDS)

parity: test-build $(BUILD)/venv-peer/ready
	$(BUILD)/venv-peer/bin/pytest -q tests/parity

# With a TPU, Trainer needs torch_xla, which needs an older PyTorch.
bench: all $(if $(findstring --target,$(BENCH_FLAGS)),$(BUILD)/plugins/libtpu.so)
	@scripts/install-packages.sh test
	@cmake -S . -B $(BUILD) --log-level=WARNING -DPACKTRAIN_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target fma_peak feed_speed
	@if $(PACKTRAIN) devices --device cpu | grep -q 'TPU: none'; \
	then $(MAKE) bench-peer; else $(MAKE) $(BUILD)/plugins/libtpu.so bench-peer-tpu; fi

bench-peer bench-peer-tpu: bench-%: $(BUILD)/venv-%/ready
	$(BUILD)/venv-$*/bin/python bench/run.py $(BENCH_FLAGS)

lint: test-build $(BUILD)/venv-lint/ready
	@scripts/install-packages.sh lint
	$(BUILD)/venv-lint/bin/python scripts/check_includes.py src
	@clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 1 scripts/tidy.sh $(BUILD)
	$(BUILD)/venv-lint/bin/ruff check .
	$(BUILD)/venv-lint/bin/ruff format --check .
	$(BUILD)/venv-lint/bin/mypy

$(BUILD)/plugins/libtpu.so: requirements/tpu-plugin.txt
	scripts/fetch-plugin.sh tpu $(@D)
	@touch $@

# In folders of their own, where only the tests look.
$(BUILD)/plugins/oldest-tpu/libtpu.so: requirements/oldest-tpu-plugin.txt
	scripts/fetch-plugin.sh oldest-tpu $(@D)
	@touch $@

$(BUILD)/plugins/cuda13/ready: requirements/cuda13-plugin.txt requirements/cuda13-compiler.txt
	rm -rf $(@D)
	python3 -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --require-hashes \
	  --only-binary :all: --target $(@D) $(^:%=--requirement %)
	@touch $@

$(BUILD)/venv-%/ready: requirements/%.txt
	@scripts/install-packages.sh test
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@

clean:
	rm -rf $(BUILD)
