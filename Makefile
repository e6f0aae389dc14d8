PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
TESTS := not slow
BIN := $(VENV)/bin
# With USE_UV=1, uv installs much faster. It does not read pip's settings, such as a mirror.
INSTALLER := $(if $(USE_UV),$(BIN)/pip install --quiet uv && $(BIN)/python -m uv pip,$(BIN)/pip)
PIP := $(INSTALLER) install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal
GENSIM := $(BIN)/python scripts/install_gensim.py
SOURCE := app artifacts deployments flows tasks
# An editable install has no bytecode, so under PYTHONDONTWRITEBYTECODE every command would compile it.
COMPILE := $(BIN)/python -m compileall -q $(SOURCE)

.PHONY: install develop demo test test-slow lint reference bench

install: $(VENV)/installed
develop: $(VENV)/installed-tools

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) .
	$(COMPILE)
	$(GENSIM) || echo "gensim could not be built, so word vector files and Doc2Vec are not available"
	@echo "Compiling the kernels, so that the first run need not"
	@scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && RISKWEAVE_HOME=$$scratch/home \
		$(BIN)/riskweave demo --users 300 --direct --quiet --out $$scratch/out >/dev/null
	touch $@

$(VENV)/installed-tools: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(GENSIM) & building=$$!; $(PIP) '.[dev]' && wait $$building
	$(COMPILE)
	touch $@ $(VENV)/installed

demo: install
	$(BIN)/riskweave demo --unlabelled --out out/unlabelled
	$(BIN)/riskweave demo --out out

test: develop
	$(PYTEST) -m '$(TESTS)'

test-slow: develop
	$(PYTEST) -m slow

# mypy names a package after its folder, which need not be a valid name. The link gives it one.
lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd "$$(mktemp -d)" && trap 'rm -r "$$PWD"' EXIT && ln -s "$(CURDIR)" riskweave && \
		"$(abspath $(BIN))/mypy" --config-file "$(CURDIR)/pyproject.toml" \
		--cache-dir "$(CURDIR)/.mypy_cache" -m riskweave $(SOURCE:%=-p riskweave.%)

reference: develop
	$(BIN)/python docs/make_reference.py

# DATA is a folder of datasets; see docs/benchmarks.md.
# ASReview 3 asks for pandas 2 but works with 3. Left to choose, an installer would take ASReview 1.
bench: develop
	$(PIP) '.[bench]'
	$(INSTALLER) install --quiet --no-deps 'asreview>=3'
	$(BIN)/python benchmarks/run.py $(DATA) $(TABLES)
