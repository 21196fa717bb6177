# Sourced by demo and test: installs what is missing, creates .venv and builds in place.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

BUILD_PACKAGES=(clang-19 llvm-19-dev lld-19 libomp-19-dev g++ make)

say() { echo "==> $*" >&2; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# With --optional, packages that this release of the system lacks are left out.
install_packages() {
  local optional=false missing=() available=() package
  if [ "$1" = --optional ]; then optional=true; shift; fi
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get; going on as if these were installed: $*"
    return
  fi
  for package; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} -gt 0 ] || return 0

  say "Installing system packages: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "Some package lists could not be updated"
  for package in "${missing[@]}"; do
    if ! $optional || [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
      available+=("$package")
    else
      say "$package is not available; the tests that need it will skip"
    fi
  done
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${available[@]}" >&2
}

create_environment() {
  local python=${PYTHON:-python3}
  local can_build='import ensurepip, os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")'
  "$python" -c "$can_build" 2>/dev/null || install_packages python3-dev python3-venv
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    say "pydevmap needs Python 3.11 or later: set PYTHON to one"
    exit 1
  fi
  [ -x .venv/bin/pip ] || "$python" -m venv .venv
  export PATH=$PWD/.venv/bin:$PATH
}

pip_install() { python -m pip install --quiet --disable-pip-version-check "$@" >&2; }

# Installs the build tools and the dependencies, with those of the named extras.
install_requirements() {
  local requirements
  say "Installing Python packages into .venv"
  mapfile -t requirements < <(python - "$@" <<'END'
import sys, tomllib
settings = tomllib.load(open("pyproject.toml", "rb"))
project = settings["project"]
names = settings["build-system"]["requires"] + project["dependencies"]
for extra in sys.argv[1:]:
    names += project["optional-dependencies"][extra]
print(*(name for name in names if not name.startswith("pydevmap[")), sep="\n")
END
  )
  pip_install "${requirements[@]}"
}

# CMake's folder is kept, so that a second run compiles only what has changed.
build() {
  say "Building pydevmap into .venv (the first time takes a few minutes)"
  CMAKE_ARGS="-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DPYDEVMAP_WERROR=ON ${CMAKE_ARGS:-}" \
    PYDEVMAP_BUILD_DIR=$PWD/build/cmake pip_install --no-build-isolation --editable .
}
