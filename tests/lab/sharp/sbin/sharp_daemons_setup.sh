#!/bin/sh
case $1 in
-s) cp /etc/lab-units/sharp_am /etc/init.d ;;
-r) rm /etc/init.d/sharp_am ;;
esac
