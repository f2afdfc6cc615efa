#!/bin/sh
# Two ticks with no client library: the server's reflection stands in for the proto. Usage: grpcurl_tick.sh [HOST:PORT]
set -eu
address=${1:-127.0.0.1:7420}
call() { grpcurl -plaintext -d "$2" "$address" "animat.v1.AnimatService/$1"; }
field() { sed -n "s/.*\"$1\": \"\([0-9]*\)\".*/\1/p"; }

animat=$(call CreateAnimat '{"name": "kit", "body": {"sensors": [{"name": "fish"}], "actions": ["move", "eat"]}}' | field id)
session=$(call OpenSession "{\"animat_id\": $animat}" | field 'session_*[iI]d')
call Step "{\"ticks\": [{\"session_id\": \"$session\", \"sequence\": 1, \"flags\": [\"fish\"]}]}"
call Step "{\"ticks\": [{\"session_id\": \"$session\", \"sequence\": 2, \"reward\": 1, \"allowed\": {\"actions\": [\"eat\"]}}]}"
