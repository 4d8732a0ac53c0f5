#!/bin/sh
# Builds the manylinux_2_28 wheels into dist/, with what `scripts/setup.sh wheel` has installed.
# The wheel for Python 3.12 uses the stable ABI, and so serves all later versions.
set -eu
cd "$(dirname "$0")/.."

rm -rf build/wheel/raw dist/trimtab-*.whl
for version in 3.10 3.11 3.12; do
  # All share one build folder, so only the extension is compiled again. With the release preset's compiler and flags,
  # ccache has the rest already.
  CXX=${CXX:-c++} ".venv/manylinux/$version/bin/python" -m pip wheel -q . --wheel-dir build/wheel/raw \
    --no-build-isolation --check-build-dependencies --no-deps -C build-dir=build/wheel -C wheel.py-api=cp312 \
    -C cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON -C cmake.define.TRIMTAB_DASHBOARD=ON \
    -C "cmake.define.TRIMTAB_MANYLINUX=$PWD/.venv/manylinux/sysroot"
done

# The linker leaves a function that glibc 2.28 lacks undefined and without a version, which auditwheel overlooks.
missing=$(nm -D --undefined-only build/wheel/python/_native*.so | awk '$1 == "U" && $2 !~ /@|^_?Py/ { print $2 }' | sort -u)
if [ -n "$missing" ]; then
  echo "The extension uses what glibc 2.28 lacks (see src/python/glibc_compat.cpp):" $missing >&2
  exit 1
fi
PATH="$PWD/.venv/bin:$PATH" auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir dist \
  build/wheel/raw/*.whl
