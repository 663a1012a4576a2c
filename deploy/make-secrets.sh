#!/bin/sh
# Writes a trial CA's certificate, a server certificate, a caller's token and Grafana's password.
# Usage: make-secrets.sh NEW_DIRECTORY
set -eu

# The directory keeps other users out. Its files stay readable, since containers run as other users.
mkdir -m 700 "${1:?usage: make-secrets.sh NEW_DIRECTORY}"
cd "$1"

names=IP:127.0.0.1,DNS:localhost,DNS:kernelframe,DNS:kernelframe-gateway.kernelframe.svc.cluster.local,DNS:kernelframe.kernelframe.svc.cluster.local
certify() {
	openssl req -x509 -days 365 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@"
}
certify -subj "/CN=kernelframe trial CA" -keyout ca.key -out ca.crt -addext keyUsage=critical,keyCertSign
certify -subj /CN=kernelframe -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
	-addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=$names"
rm ca.key
cat tls.crt tls.key >haproxy.pem

openssl rand -hex 32 >token
echo "trial $(cat token)" >tokens
openssl rand -hex 16 >grafana-password
chmod 644 ./*
