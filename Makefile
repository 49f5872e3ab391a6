# The everyday commands. CMake does the building, and each target installs what it needs. See docs/install.md.

PREFIX ?= /usr/local
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pumice
VENV := $(CACHE)/venv

CONFIGURE := cmake -G Ninja --log-level=WARNING
CONFIGURE_TESTS := $(CONFIGURE) -DPUMICE_BUILD_TESTS=ON
CTEST := ctest --output-on-failure --no-tests=error -j $(shell nproc) --test-dir
ON_CHIP := $(if $(CHIP),tests/gpusim/run $(CHIP))

.NOTPARALLEL:
.PHONY: build run install clean lint bench configure-all test-packages \
        test test-c test-python test-sanitized test-neon test-slow test-clang test-threads test-gpu \
        gpusim gpu-bundle

build:
	@scripts/install-packages build
	$(CONFIGURE) -B build
	cmake --build build --target pumice pumice_static pumice_cli examples

run: build $(if $(CHIP),gpusim)
	$(ON_CHIP) build/pumice devices
	$(ON_CHIP) build/examples/resnet50

install: build
	cmake --install build --component Unspecified --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"
	@if [ "$$(id -u)" = 0 ] && [ -z "$(DESTDIR)" ]; then PATH="$$PATH:/sbin" ldconfig; fi

clean:
	rm -rf build

test-packages:
	@scripts/install-packages build test

configure-all: test-packages
	@scripts/python-environment "$(VENV)" test lint
	$(CONFIGURE_TESTS) -B build -DPUMICE_PYTHON="$(VENV)/bin/python"

test: test-c test-python test-sanitized

test-c: test-packages
	$(CONFIGURE_TESTS) -B build
	cmake --build build
	$(CTEST) build -L quick

test-python: configure-all
	cmake --build build --target pumice_cli examples pumice_python gpusim
	"$(VENV)/bin/pytest"

test-sanitized: test-packages
	$(CONFIGURE_TESTS) -B build/sanitized -DPUMICE_SANITIZE=address,undefined
	cmake --build build/sanitized --target quick_tests
	$(CTEST) build/sanitized -L quick

test-neon: test-packages
ifeq ($(shell uname -m),x86_64)
	@scripts/cross-cmocka "$(CACHE)/aarch64"
	PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR="$(CACHE)/aarch64/lib/pkgconfig" \
	    $(CONFIGURE_TESTS) -B build/aarch64 --toolchain "$(CURDIR)/cmake/aarch64.cmake"
	cmake --build build/aarch64 --target quick_tests
	$(CTEST) build/aarch64 -L quick -L neon
else
	@echo "NEON is native here, so test-c covers it."
endif

test-slow: configure-all test-neon test-clang test-threads test-gpu
	@scripts/random-oracles "$(CACHE)/random" "$(VENV)/bin/pip"
	cmake --build build --target all pumice_python
	$(CTEST) build -L slow -j 1
	"$(VENV)/bin/pytest" -m slow

test-gpu: configure-all
	@scripts/gpu-toolchains "$(CACHE)/toolchains" "$(VENV)/bin/pip"
	cmake --build build
	$(CTEST) build -L gpu
	"$(VENV)/bin/pytest" -m gpu

gpusim: test-packages
	$(CONFIGURE_TESTS) -B build
	cmake --build build --target gpusim pumice_cli examples

gpu-bundle: test-packages
	$(CONFIGURE_TESTS) -B build
	cmake --build build --target gpu_bundle
	rm -rf build/gpu-bundle
	cmake --install build --component bundle --strip --prefix build/gpu-bundle >/dev/null
	@echo "Copy build/gpu-bundle ($$(du -sh build/gpu-bundle | cut -f 1)) to a machine with a GPU, and start its script 'run'."

test-clang: test-packages
	$(CONFIGURE_TESTS) -B build/clang -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-Werror
	cmake --build build/clang
	$(CTEST) build/clang -L quick

# Without address randomisation, of which recent kernels have more than ThreadSanitizer can take.
test-threads: test-packages
	$(CONFIGURE_TESTS) -B build/threads -DPUMICE_SANITIZE=thread
	cmake --build build/threads --target test_threads test_stream test_kernel test_split test_gpu_memory
	setarch -R $(CTEST) build/threads -R '^test_((threads|stream|kernel|split)\.generic|gpu_memory\.sm_90)'

lint: configure-all
	@scripts/install-packages lint
	scripts/lint-c build
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/mypy"

bench:
	@scripts/install-packages build
	@scripts/python-environment "$(VENV)" bench
	$(CONFIGURE) -B build -DPUMICE_PYTHON="$(VENV)/bin/python"
	cmake --build build --target pumice_cli pumice_python
	PYTHONPATH=build/python "$(VENV)/bin/python" -m bench $(ARGS)
