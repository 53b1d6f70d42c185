#!/bin/sh
# A stand-in. Its variables are those of the SHARP manual; what it prints is a guess.
"$HPCX_SHARP_DIR/bin/sharp_hello" -d "${sharp_ib_dev:?}" >/dev/null || exit 1
printf 'w/ SHARP on %s, %s per node, %s times\nw/o SHARP\n' "${sharp_hostlist:?}" "${sharp_ppn:?}" "${sharp_test_iters:?}"
