#!/bin/sh
# peer.sh DIR CFSSL CFSSLJSON BUTANE FORMS NODE=ADDRESS...: what people do without
# kindling. It runs cfssl once for each certificate, and butane once for each node,
# on that node's file in FORMS. A node without an address is a client.
set -eu
cd "$1"
cfssl=$2 cfssljson=$3 butane=$4 forms=$5
shift 5
request() { printf '{"CN": "%s", "key": {"algo": "ecdsa", "size": 256}}' "$1"; }
issue() { request "$2" | "$cfssl" gencert -ca ca.pem -ca-key ca-key.pem -hostname "${3-}" - 2>/dev/null | "$cfssljson" -bare "$1"; }

request CA | "$cfssl" gencert -initca - 2>/dev/null | "$cfssljson" -bare ca
issue admin admin
for node; do
  name=${node%=*} address=${node#*=}
  if [ -n "$address" ]; then
    issue "$name-server" "$name" "$address,localhost"
    issue "$name-peer" peer "$address,localhost"
  fi
  issue "$name-client" "$name"
  "$butane" --output "$name.ign" "$forms/$name.bu"
done
