#!/bin/sh
# Sets a machine up for the Makefile.
#   setup.sh venv [UV-ARGUMENT...]   builds .venv and installs into it; needs no root if python3 is there
#   setup.sh apt PACKAGE...          installs the Debian packages that are missing
set -eu

apt_install() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
    $as_root apt-get update -qq
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# Unpacks Debian packages into .venv/bootstrap. It needs no root, even where apt's own lists are empty or stale.
unpack() (
    mkdir -p .venv/bootstrap/lists/partial
    cd .venv/bootstrap
    own_apt() { apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" "$@"; }
    own_apt update
    own_apt download "$@"
    for package in *.deb; do dpkg -x "$package" .; done
)

install_uv() {
    command -v python3 >/dev/null || apt_install python3 ca-certificates
    if [ "$(id -u)" = 0 ] && ! python3 -c 'import ensurepip' 2>/dev/null; then
        apt_install python3-venv ca-certificates
    fi
    if python3 -c 'import ensurepip' 2>/dev/null; then
        python3 -m venv .venv
        pip=.venv/bin/pip
    else
        # Debian ships pip apart from Python.
        python3 -m venv --without-pip .venv
        unpack python3-pip-whl ca-certificates
        if [ ! -e /etc/ssl/certs/ca-certificates.crt ]; then
            cat .venv/bootstrap/usr/share/ca-certificates/mozilla/*.crt >.venv/bootstrap/authorities.pem
            export PIP_CERT="${PIP_CERT:-.venv/bootstrap/authorities.pem}"
        fi
        pip=$(echo .venv/bootstrap/usr/share/python-wheels/pip-*.whl)/pip
    fi
    .venv/bin/python "$pip" install --quiet uv
}

step=$1
shift
case $step in
apt) apt_install "$@" ;;
venv)
    [ -x .venv/bin/uv ] || install_uv
    .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python --constraint requirements.lock "$@"
    ;;
esac
