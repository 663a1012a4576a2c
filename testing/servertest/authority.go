package servertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/kernelframe/kernelframe/internal/bearer"
)

// Identity is a certificate for 127.0.0.1 and its key, each also in a PEM file.
type Identity struct {
	CertFile, KeyFile string
	pair              tls.Certificate
}

// NewAuthority returns a self-signed identity that can issue others.
func NewAuthority(t testing.TB) *Identity { return (*Identity)(nil).Issue(t, "authority") }

// Issue returns an identity signed by this one.
func (issuer *Identity) Issue(t testing.TB, name string) *Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.pair.Leaf, issuer.pair.PrivateKey
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	id := &Identity{
		CertFile: File(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		KeyFile:  File(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))),
	}
	id.pair, err = tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	must(t, err)
	return id
}

// Trust makes a client use TLS with this authority, and show the identity own unless it is nil.
func (issuer *Identity) Trust(own *Identity) grpc.DialOption {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(issuer.pair.Leaf)
	if own != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own.pair, nil }
	}
	return grpc.WithTransportCredentials(credentials.NewTLS(config))
}

// Bearer makes a client send a token, with or without TLS.
func Bearer(token string) grpc.DialOption { return grpc.WithPerRPCCredentials(bearer.Token(token)) }

// File returns the path of a new file that ends with t.
func File(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
