# A thin front for CMake.
#   make                    build/helmert and the libraries, optimised
#   make run                generates a Manhattan world and solves it
#   make test               the C and Python tests
#   make lint               formatters, linters and the type checker
#   make bench DATA=FOLDER  Helmert beside its peers; ARGS takes the options in bench/README.md
#   make clean
# BUILD names another build folder, and CMAKE_FLAGS takes options such as -DHELMERT_CUDA=OFF.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = cmake --log-level=WARNING -S . -B "$(BUILD)" $(CMAKE_FLAGS)
# Without MAKEFLAGS, the make that CMake starts takes JOBS instead of this one's job server.
COMPILE = MAKEFLAGS=--no-print-directory cmake --build "$(BUILD)" --parallel $(JOBS)

.PHONY: all run test lint bench clean
.NOTPARALLEL:

all:
	@scripts/need build
	@$(CONFIGURE)
	@$(COMPILE)
	@test -e "$(BUILD)/libhelmert-cuda.so" || \
	    echo "This build is CPU-only: nvcc was not found, or HELMERT_CUDA is off."

run: all
	"$(BUILD)/helmert" generate manhattan -o "$(BUILD)/manhattan.g2o"
	"$(BUILD)/helmert" solve "$(BUILD)/manhattan.g2o" -o "$(BUILD)/manhattan-solved.g2o"

test:
	@scripts/need build test
	@$(CONFIGURE) -DHELMERT_TESTS=ON
	@$(COMPILE)
	@scripts/test "$(BUILD)" $(JOBS)

lint:
	@scripts/need build test lint
	@scripts/lint "$(BUILD)"

bench:
	@test -n "$(DATA)" || { echo "usage: make bench DATA=FOLDER; see bench/README.md" >&2; exit 2; }
	@scripts/need build bench
	@$(CONFIGURE) >&2
	@MAKEFLAGS=--no-print-directory python3 -m bench --build "$(BUILD)" --data "$(DATA)" $(ARGS)

# Only a folder that CMake or `make lint` made, and never the sources.
clean:
	@if [ -e "$(BUILD)/CMakeLists.txt" ]; then \
	    echo "$(BUILD) holds sources; not removed" >&2; exit 2; \
	elif [ -e "$(BUILD)/CMakeCache.txt" ] || [ -e "$(BUILD)/lint/CMakeCache.txt" ]; then \
	    rm -rf "$(BUILD)"; \
	elif [ -e "$(BUILD)" ]; then \
	    echo "$(BUILD) is not a build folder; not removed" >&2; exit 2; \
	fi
