#!/bin/sh
# Installs what is missing for a task on Debian 12: system packages through apt, Python packages into .venv.
# Usage: scripts/setup.sh [TASK]    Each of build, demo, test and lint (the default) includes those before it.
set -eu
cd "$(dirname "$0")/.."

system="g++ cmake ninja-build ccache git python3-dev python3-venv libboost1.81-dev libfmt-dev
  libgtest-dev libre2-dev libsqlite3-dev libssl-dev libutf8proc-dev libyaml-dev libzstd-dev nlohmann-json3-dev"
build="scikit-build-core nanobind cloudpickle"
demo="$build scikit-learn"
test="$demo pytest pytest-timeout pytest-xdist optuna pandas mlflow-skinny pyarrow hypothesis ipykernel jsonschema pyyaml"
test="$test tqdm playwright openapi-spec-validator prometheus_client tensorboard wandb hydra-core"

case "${1:-lint}" in
  build) python=$build ;;
  demo) python=$demo ;;
  test) python=$test ;;
  libraries | ludwig) python=$build ;;
  wheel | wheel-tests) python="$build auditwheel patchelf pytest pytest-timeout pytest-xdist" ;;
  fuzz) python=$build system="$system clang-22 libclang-rt-22-dev llvm-22" ;;
  lint) python="$test ruff mypy" system="$system clang-format-22 clang-tidy-22" ;;
  *) echo "usage: $0 [build|demo|test|lint|libraries|ludwig|wheel|wheel-tests|fuzz]" >&2; exit 2 ;;
esac
# npm and Chromium often come from elsewhere than Debian.
command -v npm >/dev/null || system="$system npm"
case "${1:-lint}" in
  test | lint)
    system="$system bindfs curl fuse3 iproute2 sqlite3"
    command -v nginx >/dev/null || system="$system nginx"
    command -v "${CHROMIUM:-chromium}" >/dev/null || system="$system chromium"
    command -v firefox >/dev/null || system="$system firefox-esr"
    ;;
esac

install_system_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these packages' counterparts are taken to be installed:" $system >&2
    return
  fi
  missing=""
  for package in $system; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0

  if [ "$(id -u)" = 0 ]; then
    as_root=""
  elif command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }; then
    as_root=sudo
  else
    echo "System packages are missing. Have this run as root, then try again:" >&2
    echo "  apt-get update && apt-get install -y --no-install-recommends$missing" >&2
    exit 1
  fi
  echo "Installing$missing"
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
  # The tests start their own nginx, so Debian's service must not stay on port 80.
  case "$missing " in *" nginx "*) [ ! -d /run/systemd/system ] || $as_root systemctl disable --now nginx ;; esac
}

# A stamp names what was installed, so that asking again costs nothing and needs no network.
install_python_packages() {
  stamp=".venv/installed-$(echo "$PWD $python" | cat - scripts/constraints.txt | cksum | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  if [ "$(cat .venv/made-in 2>/dev/null)" != "$PWD" ]; then  # a virtual environment cannot be moved
    interpreter=/usr/bin/python3
    [ -x "$interpreter" ] || interpreter=python3
    "${PYTHON:-$interpreter}" -m venv --clear .venv
    # The packaging tests install from these, so they need no network either.
    .venv/bin/pip download -q -c scripts/constraints.txt -d .venv/wheels $build
    echo "$PWD" >.venv/made-in
  fi
  echo "Installing into .venv: $python"
  .venv/bin/pip install -q -c scripts/constraints.txt $python
  touch "$stamp"
}

# Two releases of NNI, to test against. They stay off the path, where they would hide the agent's stand-in, and come with
# only what they import. Of 2.10 the manager is left out.
install_nni() {
  stamp=".venv/nni/installed-$(cksum <scripts/constraints.txt | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  echo "Installing into .venv/nni: NNI 3.0 and 2.10"
  rm -rf .venv/nni
  alone=".venv/bin/pip install -q --no-deps -c scripts/constraints.txt --target"
  $alone .venv/nni/3.0 nni==3.0
  $alone .venv/nni/2.10 nni==2.10.1
  $alone .venv/nni/needs astor colorama filelock json_tricks psutil schema typeguard websockets
  rm -rf .venv/nni/2.10/nni_node
  touch "$stamp"
}

# W&B's engine, to compare with. It asks for an older NumPy than the parts that the tests use need.
install_wandb_engine() {
  stamp=".venv/sweeps/installed-$(cksum <scripts/constraints.txt | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  rm -rf .venv/sweeps
  .venv/bin/pip install -q --no-deps -c scripts/constraints.txt --target .venv/sweeps sweeps jsonref
  touch "$stamp"
}

# Usage: create_conda_environment FOLDER PACKAGE...
create_conda_environment() {
  folder=$1
  shift
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install from conda-forge: $*. Put it on the PATH, then try again." >&2
    exit 1
  fi
  echo "Installing into $folder: $*"
  rm -rf "$folder"
  micromamba create -q -y -p "$PWD/$folder" --override-channels -c conda-forge "$@"
}

# Usage: tune_conda_python FOLDER VERSION
# At each start that Python loads its own C++ library, or a wheel that is imported before PyTorch would bring in
# Debian's, which is too old. It also collects garbage less often, and not at exit, which saves seconds in each process.
tune_conda_python() {
  cat >"$1/lib/python$2/site-packages/trimtab-tests.pth" <<'END'
import ctypes, sys; ctypes.CDLL(sys.prefix + "/lib/libstdc++.so.6")
import atexit, gc; gc.set_threshold(1_000_000); atexit.register(gc.freeze)
END
}

# The training libraries get a Python of their own, .venv/libraries, of the version that the extension is built for. It
# and PyTorch come from conda-forge, whose build for CPUs is a small part of the size of PyPI's with CUDA.
install_training_libraries() {
  torch="pytorch=2.13.0=cpu_generic*"
  libraries="lightning transformers accelerate xgboost-cpu lightgbm scikit-learn cloudpickle pyarrow"
  libraries="$libraries optuna optuna-integration wandb pytest pytest-timeout pytest-xdist"
  stamp=".venv/libraries/installed-$(echo "$torch $libraries" | cat - scripts/constraints.txt | cksum | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  version=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
  create_conda_environment .venv/libraries "python=$version" pip "$torch"
  echo "Installing into .venv/libraries: $libraries"
  .venv/libraries/bin/python -m pip install -q --root-user-action ignore -c scripts/constraints.txt $libraries
  tune_conda_python .venv/libraries "$version"
  touch "$stamp"
}

# Ludwig needs Python 3.12, and so gets .venv/ludwig, which has neither trimtab nor Ray. Of Ludwig's many requirements,
# only those that it imports for tables and text are installed.
install_ludwig() {
  torch="pytorch=2.13.0=cpu_generic*" vision="torchvision=0.28.0=cpu*"
  needs="absl-py dataclasses-json jsonschema pandas psutil py-cpuinfo pyarrow pydantic pyyaml requests retry rich"
  needs="$needs safetensors scikit-learn sentencepiece tabulate tensorboard torchinfo torchmetrics tqdm transformers"
  stamp=".venv/ludwig/installed-$(echo "$torch $vision $needs" | cat - scripts/constraints.txt | cksum | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  create_conda_environment .venv/ludwig python=3.12 pip "$torch" "$vision"
  echo "Installing into .venv/ludwig: ludwig $needs"
  install=".venv/ludwig/bin/python -m pip install -q --root-user-action ignore -c scripts/constraints.txt"
  $install $needs
  $install --no-deps ludwig torchaudio
  # conda-forge has no torchaudio for this PyTorch. PyPI's can be imported without its compiled parts, which need CUDA.
  rm .venv/ludwig/lib/python3.12/site-packages/torchaudio/lib/*.so
  tune_conda_python .venv/ludwig 3.12
  touch "$stamp"
}

# Usage: install_for_wheels NAME PACKAGE...    Makes the environment .venv/manylinux/NAME, unless it is there.
install_for_wheels() {
  folder=.venv/manylinux/$1
  shift
  stamp="$folder/installed-$(echo "$*" | cksum | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  create_conda_environment "$folder" "$@"
  touch "$stamp"
}

# The extension is linked against glibc 2.28 and against the compiler's C++ library as built for that glibc.
install_wheel_builders() {
  platform=linux-$(uname -m | sed s/x86_64/64/)
  install_for_wheels sysroot "sysroot_$platform=2.28" "libstdcxx-devel_$platform=$("${CXX:-c++}" -dumpversion)"
  for version in 3.10 3.11 3.12; do
    install_for_wheels "$version" "python=$version" pip
    stamp=".venv/manylinux/$version/installed-$(echo "$build" | cat - scripts/constraints.txt | cksum | cut -d' ' -f1)"
    [ ! -e "$stamp" ] || continue
    ".venv/manylinux/$version/bin/python" -m pip install -q --root-user-action ignore -c scripts/constraints.txt $build
    touch "$stamp"
  done
}

# The wheel for Python 3.12 uses the stable ABI, and so serves these too.
install_wheel_testers() {
  for version in 3.13 3.14 3.15; do install_for_wheels "$version" "python=$version" pip; done
  install_for_wheels uv uv
}

# The build fetches what it bundles by itself. These are the checkers.
install_web_packages() {
  stamp="web/node_modules/installed-$(cksum <web/package-lock.json | cut -d' ' -f1)"
  [ ! -e "$stamp" ] || return 0
  echo "Installing into web/node_modules"
  (cd web && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund --no-update-notifier --loglevel error)
  touch "$stamp"
}

install_system_packages
install_python_packages
case "${1:-lint}" in test | lint) install_nni ;; esac
case "${1:-lint}" in test | lint) install_wandb_engine ;; esac
case "${1:-lint}" in lint) install_web_packages ;; esac
case "${1:-lint}" in libraries) install_training_libraries ;; esac
case "${1:-lint}" in ludwig) install_ludwig ;; esac
case "${1:-lint}" in wheel | wheel-tests) install_wheel_builders ;; esac
case "${1:-lint}" in wheel-tests) install_wheel_testers ;; esac
