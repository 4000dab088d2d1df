#!/bin/bash
# Installs this checkout as a station on Raspberry Pi OS, or upgrades to it: sudo systemd/install.sh
# The new version is built beside the old one, which is removed only once the new one has stayed up.
set -euo pipefail

SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
RELEASES=/opt/halsted/releases
CURRENT=/opt/halsted/current
CONFIG=/etc/halsted/station.toml
CACHE=/var/cache/halsted
NEEDED_MB=1500
STAY_UP_S=10

say() { echo "== $*"; }
die() {
    echo "install.sh: $*" >&2
    exit 1
}
as_service() { (umask 077 && setpriv --reuid halsted --regid halsted --init-groups --reset-env "$@"); }

check_system() {
    [ $# = 0 ] || die "It takes no arguments. See docs/install.md."
    [ "$(id -u)" = 0 ] || die "Run it with sudo."
    lock=$SOURCE/systemd/$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release).lock
    [ -f "$lock" ] || die "It needs Raspberry Pi OS or Debian, Bookworm or Trixie."
    [ "$(getconf LONG_BIT)" = 64 ] || die "It needs the 64-bit system."
    [ -d /run/systemd/system ] || die "It needs a system that was started by systemd."
    [ "$(df -m --output=avail /opt | tail -n 1)" -ge $NEEDED_MB ] || die "It needs $NEEDED_MB MB free in /opt."
    exec 9>/run/halsted-install.lock
    flock --nonblock 9 || die "Another installation is under way."
}

# The running version is asked, since it knows its own files.
wait_for_recording() {
    if systemctl is-active --quiet halsted; then
        as_service $CURRENT/bin/python $CURRENT/steps.py wait $CONFIG
    fi
}

prepare_system() {
    local packages=(avahi-daemon bluez ca-certificates dbus python3-numpy python3-venv rfkill udev)
    [ ! -e /etc/rpi-issue ] || packages+=(python3-picamera2)
    "$SOURCE/tools/setup.sh" apt "${packages[@]}"
    systemctl enable --quiet --now avahi-daemon

    getent passwd halsted >/dev/null || useradd --system --user-group --home-dir $CACHE --shell /usr/sbin/nologin halsted
    usermod --append --groups bluetooth,dialout,video halsted
    install -d -o halsted -g halsted -m 700 $CACHE /var/lib/halsted
    install -d -g halsted -m 750 "$(dirname $CONFIG)"
    if [ ! -e $CONFIG ]; then
        sed "s/^name = .*/name = \"$(uname -n | cut -d . -f 1)\"/" "$SOURCE/systemd/station.toml" |
            install -g halsted -m 640 /dev/stdin $CONFIG
    fi
}

build_release() {
    say "Installing the Python packages"
    chmod 755 "$release"
    /usr/bin/python3 -m venv --system-site-packages "$release"
    "$release/bin/pip" install --quiet --no-cache-dir --only-binary :all: --constraint "$lock" "$SOURCE"
    install -m 644 "$SOURCE"/systemd/{halsted.service,halsted.sh,steps.py} "$release"
    as_service "$release/bin/python" "$release/steps.py" check $CONFIG
    say "Compiling the kernels. This takes some minutes."
    # numba cannot write beside the code, so it caches in the user's home.
    as_service "$release/bin/python" -m halsted.scoring.warm
    sync --file-system "$release" $CACHE
}

# Adds to the [LE] section of this file those of our settings that it does not make itself.
add_bluez_settings() {
    local setting
    grep -q '^\[LE\]' "$1" || printf '\n[LE]\n' >>"$1"
    while read -r setting; do
        grep -q "^\s*${setting%%=*}\s*=" "$1" || sed -i "/^\[LE\]/a $setting" "$1"
    done < <(grep '^\w*=' "$SOURCE/firmware_config/devices/bluetooth-main.conf")
}

set_up_devices() {
    local bluez=/etc/bluetooth/main.conf before
    before=$(cat $bluez)
    add_bluez_settings $bluez
    [ "$before" = "$(cat $bluez)" ] || systemctl try-restart bluetooth
    install -D -m 644 -t /etc/udev/rules.d "$SOURCE"/firmware_config/devices/*.rules
    if systemctl is-active --quiet systemd-udevd; then
        udevadm control --reload
        udevadm trigger --subsystem-match tty
    fi
}

# Each file changes in one step, so a power cut leaves a station that starts.
put() {
    install -m "$1" "$2" "$3.new"
    sync "$3.new"
    mv "$3.new" "$3"
}

switch_to() {
    ln -sfn "$1" $CURRENT.new
    mv -T $CURRENT.new $CURRENT
    put 644 "$1/halsted.service" /etc/systemd/system/halsted.service
    put 755 "$1/halsted.sh" /usr/local/bin/halsted
    systemctl daemon-reload
    systemctl enable --quiet halsted
    sync --file-system "$1"
}

stays_up() {
    local pid
    systemctl restart halsted || return
    pid=$(systemctl show --value --property MainPID halsted)
    sleep $STAY_UP_S
    systemctl is-active --quiet halsted && [ "$(systemctl show --value --property MainPID halsted)" = "$pid" ]
}

undo() {
    set +e
    trap '' HUP PIPE # a lost connection must not stop this half way
    if [ -z "$stopped" ]; then
        rm -rf "$release"
        die "It failed before the station was touched."
    fi
    [ -n "$previous" ] || die "It is installed, but did not stay up. See: journalctl -u halsted"
    wait_for_recording
    switch_to "$previous"
    systemctl restart halsted || die "The previous version is back, but does not start either."
    rm -rf "$release"
    die "The upgrade failed, and the previous version is running again."
}

main() {
    check_system "$@"
    umask 022
    cd /
    # A trial may begin while this works.
    renice -n 19 $$ >/dev/null
    ionice -c 3 -p $$
    wait_for_recording
    say "Preparing the system"
    prepare_system

    previous=$(readlink $CURRENT || true)
    stopped=
    mkdir -p $RELEASES
    release=$(mktemp -d $RELEASES/XXXXXX)
    trap undo EXIT
    build_release
    wait_for_recording
    stopped=yes
    [ -z "$previous" ] || systemctl stop halsted
    say "Starting the station"
    set_up_devices
    switch_to "$release"
    if ! stays_up; then
        journalctl --no-pager --unit halsted --lines 20 --output cat >&2
        exit 1
    fi
    trap - EXIT

    find $RELEASES -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
    as_service find $CACHE/.cache/numba -mindepth 1 -maxdepth 1 ! -newer "$release/pyvenv.cfg" -exec rm -rf {} +
    as_service "$release/bin/python" "$release/steps.py" welcome $CONFIG
}

[ "${BASH_SOURCE[0]}" != "$0" ] || main "$@"
