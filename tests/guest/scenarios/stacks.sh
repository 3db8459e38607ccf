# shellcheck shell=sh
# Unwinding.

record mix -e cpu-clock:u -F 499 -- work mix
record mix-fp -e cpu-clock:u --call-graph fp -F 499 -- work-fp burn
record sqlite -e cpu-clock:u -F 499 -- /usr/bin/sqlite3 :memory: "
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
    SELECT count(DISTINCT printf('%x', i * 2654435761)) FROM n"
head -c 400000 /bin/busybox >input
record xz -e cpu-clock:u -F 499 -- /usr/bin/xz -1 --threads=2 --block-size=200000 input
if [ "$(uname -m)" = aarch64 ]; then
    # Every page fault of a short run, most of which are in the dynamic loader.
    record loader -e page-faults:u -c 1 -- work calls
    run compare-rules compare-rules /lib/aarch64-linux-gnu/libc.so.6 199
fi
