PYTHON ?= python3
PYTEST = .venv-test/bin/python -m pytest -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-bounds lint docs bench asv

# Each job has an environment of its own, named after its extra.
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".$(if $(filter demo,$*),,[$*])"
	touch $@
.PRECIOUS: .venv-%/ready

demo: .venv-demo/ready
	.venv-demo/bin/python -m foldwise $(ARGS)

test: .venv-test/ready
	$(PYTEST) $(ARGS)

test-bounds: .venv-test/ready
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv-test/bounds-cache $(PYTEST) -m "not processes and not slow"

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy --strict src

# From scratch, since Sphinx warns only of the pages that it reads anew.
docs: .venv-docs/ready
	rm -rf build/docs docs/api
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning docs build/docs

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

asv: .venv-bench/ready
	.venv-bench/bin/asv machine --yes > /dev/null
	.venv-bench/bin/asv $(ARGS)
