#!/bin/sh
# A stand-in. By the SHARP manual, -s registers sharp_am as a service and -r removes it.
case $1 in
-s) cp /etc/lab-units/sharp_am /etc/init.d; cp /etc/lab-units/sharp_am.service /etc/systemd/system ;;
-r) rm /etc/init.d/sharp_am /etc/systemd/system/sharp_am.service ;;
esac
[ ! -d /run/systemd/system ] || systemctl daemon-reload
