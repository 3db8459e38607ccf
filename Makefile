# A thin front for CMake. `make help` lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
MAKEFLAGS += --no-print-directory

# $(call build_in,FOLDER,CMAKE OPTIONS[,TARGET])
build_in = cmake -S . -B $(1) $(2) $(CMAKE_FLAGS) >/dev/null && \
	cmake --build $(1) --parallel $(JOBS) $(if $(3),--target $(3))
# A newer compiler's new warning fails CI, but does not keep anyone from running the tests.
CHECKED := -DRINGTAIL_TESTS=ON -DRINGTAIL_WERROR=$(if $(CI),ON,OFF) -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF
SANITIZED := $(CHECKED) -DRINGTAIL_SANITIZE=address,undefined
FUZZED := $(CHECKED) -DRINGTAIL_SANITIZE=fuzzer-no-link,address,undefined \
	-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None
# $(call unittest,BUILD FOLDER,TEST FOLDER,MODULE)
unittest = scripts/with-perf-access.sh env RINGTAIL=$(abspath $(1))/ringtail \
	PYTHONPATH=tests/cli:$(2) python3 -B -m unittest -v $(3)
# $(call fuzz_in,FOLDER,OPTIMIZATION[,OPTIONS OF run.py]). The seeds come from the tests' build.
fuzz_in = scripts/packages.sh build test fuzz && \
	$(call build_in,$(1),$(FUZZED) -DCMAKE_C_FLAGS='$(2) -gline-tables-only',ringtail-fuzz) && \
	cmake -S . -B $(BUILD) $(CHECKED) $(CMAKE_FLAGS) >/dev/null && \
	scripts/with-perf-access.sh python3 -B fuzz/seeds.py $(BUILD) $(1)/seeds && \
	python3 -B fuzz/run.py $(1) --jobs $(JOBS) $(3) $(TARGETS)

.PHONY: all deps demo test test-sanitize test-stress test-guest test-runtimes fuzz fuzz-brief \
	bench lint format install package clean help

all: ## build build/ringtail and the libraries; installs no packages
	@scripts/packages.sh --check build
	@$(call build_in,$(BUILD))

deps: ## install the packages that building needs
	@scripts/packages.sh build

demo: ## build, then profile an example program and print its report
	@scripts/packages.sh build demo
	@$(call build_in,$(BUILD),,ringtail-program word-count)
	scripts/with-perf-access.sh $(BUILD)/ringtail record -o $(BUILD)/demo.rt -- $(BUILD)/word-count
	$(BUILD)/ringtail report $(BUILD)/demo.rt --limit 10 --min-percent 3
	$(BUILD)/ringtail export $(BUILD)/demo.rt -o $(BUILD)/demo.html
	@echo "Open $(BUILD)/demo.html in a browser."

test: test-packages ## build and run the tests
	@$(call build_in,$(BUILD),$(CHECKED))
	@scripts/run-tests.sh $(BUILD)

test-sanitize: test-packages ## run the tests under ASan and UBSan, and those with threads under TSan
	@$(call build_in,$(BUILD)-asan,$(SANITIZED))
	@scripts/run-tests.sh $(BUILD)-asan
	@$(call build_in,$(BUILD)-tsan,$(CHECKED) -DRINGTAIL_SANITIZE=thread,thread-tests)
	@scripts/run-tests.sh $(BUILD)-tsan --label-regex threads

test-stress: test-packages ## run the tests that are too big or too timed for CI (docs/limits.md)
	@$(call build_in,$(BUILD),$(CHECKED),ringtail-program)
	@$(call unittest,$(BUILD),tests/stress,test_stress)
	@$(call build_in,$(BUILD)-asan,$(SANITIZED),ringtail-faulty)
	@$(call unittest,$(BUILD)-asan,tests/faults,test_faults test_odd_recordings)

test-guest: ## run the tests in QEMU guests; GUESTS and SCENARIOS pick some (docs/guests.md)
	@scripts/packages.sh guest
	@python3 -B tests/guest/run.py --folder $(BUILD)-guest --guests $(GUESTS) --scenarios $(SCENARIOS)

test-runtimes: test-packages ## install Python, Node.js, Java, Go and Rust, and profile a program in each
	@scripts/packages.sh runtimes
	@$(call build_in,$(BUILD),$(CHECKED),ringtail-program print-frames)
	@scripts/test-runtimes.sh $(BUILD)/ringtail $(BUILD)-runtimes

fuzz: ## fuzz each of TARGETS (default all) for FUZZ_SECONDS of CPU time (docs/fuzzing.md)
	@$(call fuzz_in,$(BUILD)-fuzz,-O1,--seconds $(FUZZ_SECONDS))

# Building is most of its time, and takes a third as long without optimization.
fuzz-brief: ## fuzz each target for a moment, with a fixed seed
	@$(call fuzz_in,$(BUILD)-fuzz-brief,-O0)

bench: ## run the benchmarks beside their peers (docs/performance.md)
	@scripts/packages.sh build demo bench
	@$(call build_in,$(BUILD)-bench,-DRINGTAIL_BENCH=ON)
	@python3 -B bench/run.py $(BUILD)-bench $(ROWS)

lint: ## check formatting, and run clang-tidy and the other languages' linters
	@scripts/packages.sh build test runtimes lint
	@cmake -S . -B $(BUILD)-lint $(CHECKED) -DRINGTAIL_WERROR=ON -DCMAKE_C_COMPILER=clang >/dev/null
	@scripts/lint.sh $(BUILD)-lint

format: ## reformat the C source
	@scripts/lint.sh --format

install: all ## install under PREFIX (default /usr/local)
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

package: ## build a .deb in build/
	@scripts/packages.sh build package
	@$(call build_in,$(BUILD),,package)

clean: ## remove everything that was built
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-tsan $(BUILD)-lint $(BUILD)-guest $(BUILD)-runtimes \
		$(BUILD)-fuzz $(BUILD)-fuzz-brief $(BUILD)-bench

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

.PHONY: test-packages
test-packages:
	@scripts/packages.sh build test
