#!/usr/bin/env bash
# Usage: certify.sh DIR NAME SUBJECT [ADDRESS]
# Writes NAME.key, NAME.crt and NAME.pem (both), valid for 127.0.0.1 and ADDRESS, and signed by
# DIR/ca.crt, which is created on first use.
set -euo pipefail

cd "$1"
name=$2
new_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

if [[ ! -e ca.crt ]]; then
  new_key ca.key
  openssl req -x509 -key ca.key -days 2 -subj /CN=lab-ca -out ca.crt
fi
new_key "$name.key"
openssl req -new -key "$name.key" -subj "$3" |
  openssl x509 -req -days 2 -CA ca.crt -CAkey ca.key -CAcreateserial \
    -extfile <(echo "subjectAltName=IP:127.0.0.1${4:+,IP:$4}") -out "$name.crt" 2>/dev/null
cat "$name.crt" "$name.key" >"$name.pem"
