#!/bin/sh
# Installed as /usr/local/bin/halsted. Under sudo it runs as the service's user, which has the devices and the
# compiled kernels, and leaves no file that the station cannot read.
halsted=/opt/halsted/current/bin/halsted
case $(id -un) in
root) umask 077 && exec setpriv --reuid halsted --regid halsted --init-groups --reset-env $halsted "$@" ;;
halsted) umask 077 ;;
esac
exec $halsted "$@"
