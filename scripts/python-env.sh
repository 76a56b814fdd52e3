# Source this from the repository root. It puts a virtual environment with the Python
# tools and test dependencies on the PATH. It is cached, as PyTorch takes about 6 GB.
venv="${XDG_CACHE_HOME:-$HOME/.cache}/tunereg-ci/python$(cat .python-version)"
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
export PATH="$venv/bin:$PATH" PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --no-compile --requirement python/tests/requirements.txt
