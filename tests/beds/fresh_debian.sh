#!/bin/bash
# Follows the README in a new Debian 12 root file system, as a user with sudo: `make demo`, `make test`, and installing
# the wheel and the git URL from another folder. It tries what is committed, needs root, and reaches only the package
# mirrors.
#   fresh_debian.sh DIR [STEP...]    STEP is demo, test, wheel or url; by default all. DIR is kept for further runs
set -euo pipefail
(($#)) || { sed -n '2,5s/^# //p' "$0" >&2; exit 2; }
source=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
root=$(realpath -m "$1")
steps=("${@:2}")
((${#steps[@]})) || steps=(demo test wheel url)
certificates=/etc/ssl/certs/ca-certificates.crt

if [[ ! -d $root/home/newcomer ]]; then
  command -v debootstrap >/dev/null || apt-get install -y -qq --no-install-recommends debootstrap
  debootstrap --variant=minbase --include=ca-certificates,git,make,sudo bookworm "$root" >/dev/null
  # A mirror may be behind a proxy that only this machine's settings know of.
  cp /etc/hosts /etc/resolv.conf "$root/etc"
  cp "$certificates" "$root/usr/local/share/ca-certificates/outside.crt"
  chroot "$root" update-ca-certificates >/dev/null 2>&1
  chroot "$root" useradd --create-home --shell /bin/bash newcomer
  echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/newcomer"
fi

# With a root of its own rather than a chroot, in which the tests could make no user namespace. The `exit` keeps bash
# as process 1, which has to reap orphans.
as_newcomer() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$1" "$1" && cd "$1" && mount --rbind /dev dev && mount --rbind /sys sys && mount -t proc proc proc
    pivot_root . mnt && umount -l /mnt && hash -r
    env -i /usr/sbin/runuser --login newcomer --command "export PIP_CERT=$3 NODE_EXTRA_CA_CERTS=$3; set -e; $2"
    exit' \
    - "$root" "$1" "$certificates"
}

git -C "$source" bundle create -q "$root/tmp/trimtab.bundle" HEAD
as_newcomer '[ -d trimtab ] || git clone -q /tmp/trimtab.bundle trimtab 2>/dev/null
  git -C trimtab fetch -q /tmp/trimtab.bundle && git -C trimtab checkout -q FETCH_HEAD'

install_and_tune() {
  as_newcomer "rm -rf elsewhere && mkdir elsewhere && cd elsewhere && python3 -m venv env && . env/bin/activate
    pip install -q $1
    trimtab init && trimtab run sweep.yaml --trials 4 && trimtab report -o report.html && grep -q '<script' report.html
    python -c 'import trimtab; print(trimtab.tune(lambda p: p[\"x\"], {\"x\": [1, 2]}, metric=\"loss\", goal=\"minimize\").best)'"
}

for step in "${steps[@]}"; do
  echo "=== $step"
  case $step in
    demo | test) as_newcomer "cd trimtab && make $step" ;;
    wheel)
      install -m 755 "$(command -v micromamba)" "$root/usr/local/bin"
      as_newcomer "cd trimtab && rm -rf dist && CONDA_SSL_VERIFY=$certificates make wheel"
      install_and_tune '../trimtab/dist/*cp311-manylinux*.whl'
      ;;
    url) install_and_tune git+file:///home/newcomer/trimtab ;;
    *) echo "unknown step $step" >&2 && exit 2 ;;
  esac
done
echo "=== passed: ${steps[*]}"
