PYTHON ?= python3
BIN := .venv/bin
AZURITE := azurite@3.37.0
EXAMPLE := -c examples/eks-platform/outpub.yaml

# Most of what is installed is never imported, so it is compiled on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint release-check other-servers bench generate pictures tools clean

demo: .venv/outpub.stamp  ## Catch a broken link, leave a links page, and publish an example state
	@scripts/demo.sh

test: .venv/dev.stamp tools  ## Run the tests; ARGS="-k vault" picks some
	$(BIN)/pytest -q -n 3 $(ARGS)

quick: .venv/dev.stamp  ## Run the tests that are not marked slow, in under a minute
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict outpub
	$(BIN)/lint-imports

release-check: .venv/dev.stamp tools  ## Install a wheel and a Git URL afresh, and run the main job
	$(BIN)/pytest -q -n 2 tests/release

other-servers: .venv/dev.stamp .tools/ministack/bin/uvicorn  ## Run the store contract against MiniStack and OpenBao
	$(BIN)/python -m tests.other_servers

.tools/ministack/bin/uvicorn:
	$(PYTHON) -m venv .tools/ministack && .tools/ministack/bin/pip install -q ministack==1.5.33 uvicorn

bench: .venv/dev.stamp tools  ## Measure outpub against its peers; ARGS="vault" picks some
	$(BIN)/python -m benchmarks $(ARGS)

generate: .venv/outpub.stamp  ## Rewrite the committed files that outpub generates
	$(BIN)/outpub render $(EXAMPLE) --env prod
	$(BIN)/outpub validate --schema > outpub.schema.json

pictures: .venv/dev.stamp tools  ## Record the example estate's state and plan again, and the README's picture of it
	$(BIN)/python -m scripts.record_example
	$(BIN)/python scripts/screenshot.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "outpub needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/outpub.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	@touch $@

.venv/dev.stamp: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -r requirements-dev.txt -e '.[all]'
	@touch $@ .venv/outpub.stamp

# Without micromamba or npm, the tests use the programs on PATH and skip the rest by name.
tools: $(if $(shell command -v micromamba),.tools/conda.stamp) $(if $(shell command -v npm),.tools/bin/azurite-blob)

.tools/conda.stamp: tests/programs.txt
	@mkdir -p .tools/conda-meta && touch .tools/conda-meta/history
	micromamba install -y -q -p $(CURDIR)/.tools -c conda-forge --file $< \
		|| echo "conda-forge does not have every program for this machine, so those on PATH are used."
	@touch $@

.tools/bin/azurite-blob:
	npm install --silent --no-audit --no-fund --prefix .tools/npm $(AZURITE) \
		&& mkdir -p .tools/bin && ln -sf ../npm/node_modules/.bin/azurite-blob $@ \
		|| echo "npm could not install $(AZURITE), so its tests are skipped."

clean:
	rm -rf .venv .tools .demo dist
