PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-unit test-integration test-slow lint reproduce benchmark simulate

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 14) else \
	"objectlore needs Python 3.14 or later, not %d.%d. Name one: make PYTHON=python3.14" % sys.version_info[:2])'
	@echo "Installing into .venv; the first time takes a few minutes."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python scripts/install_gensim.py
	@$(BIN)/pip install -qq -c constraints.txt -e '.[dev]'
	@touch $@

demo: .venv/installed
	$(BIN)/python src/main.py -m model=bert,gpt2 measure=ffn

# Several processes, with one thread each.
test: .venv/installed
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 $(BIN)/pytest -m 'not slow and not integration' -n auto --maxprocesses 4 --dist loadgroup

test-integration: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -m 'integration and not slow' -n 2 --dist worksteal

# With no access to the hub or its cache, a test that needs a download fails here.
test-unit: .venv/installed
	$(BIN)/python -m compileall -q src
	HF_HUB_OFFLINE=1 HF_HUB_CACHE=/nonexistent OMP_NUM_THREADS=1 $(BIN)/pytest -m unit -n 2 --dist worksteal

test-slow: .venv/installed
	$(BIN)/pytest -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

# MODELS="bert glove" chooses the models. The default is those of the papers that fit this machine.
reproduce: .venv/installed
	$(BIN)/python -m benchmarks.reproduce $(MODELS)

# The peers get an environment of their own, so that what they require changes nothing in ours.
.venv-peers/installed: benchmarks/peers.txt
	@$(PYTHON) -m venv .venv-peers
	@.venv-peers/bin/pip install -qq -r benchmarks/peers.txt
	@touch $@

benchmark: .venv/installed .venv-peers/installed
	$(BIN)/python -m benchmarks.speed $(CASES)

simulate: .venv/installed
	$(BIN)/python -m benchmarks.simulate $(CASES)
