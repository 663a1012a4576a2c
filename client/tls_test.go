package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

// selfSigned makes one certificate that serves as the authority, the server's and the client's.
func selfSigned(t *testing.T) (certFile, keyFile string, mutual *tls.Config) {
	own := servertest.NewAuthority(t)
	pair, err := tls.LoadX509KeyPair(own.CertFile, own.KeyFile)
	must(t, err)
	mutual = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	mutual.RootCAs.AddCert(pair.Leaf)
	return own.CertFile, own.KeyFile, mutual
}

func TestTLSAndToken(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	certFile, keyFile, mutual := selfSigned(t)
	server := startProcess(t, "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", keyFile, "--tokens-file", servertest.File(t, "desk "+token+"\n"))
	trusting := client.WithTLS(&tls.Config{RootCAs: mutual.RootCAs})
	for _, addr := range []string{server.addr, server.addr + "," + server.addr} {
		a := newAgent(t, connect(t, addr, trusting, client.WithToken("\uFEFF"+token+"\r\n")).Conversation())
		a.turn("open")
		a.turn("")
	}
	for _, options := range [][]client.Option{{trusting}, {trusting, client.WithToken("wrong")}} {
		_, err := connect(t, server.addr, options...).Legend(t.Context())
		if wantError(t, err, client.ErrRefused, ""); status.Code(err) != codes.Unauthenticated {
			t.Errorf("got %v", err)
		}
	}
	_, err := connect(t, server.addr, client.WithTLS(nil), client.WithToken(token), client.WithTimeout(time.Second)).Legend(t.Context())
	wantError(t, err, client.ErrUnavailable, "")
}

func TestMutualTLS(t *testing.T) {
	certFile, keyFile, mutual := selfSigned(t)
	server := startProcess(t, "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", keyFile, "--tls-client-ca", certFile)
	newAgent(t, connect(t, server.addr, client.WithTLS(mutual)).Conversation()).turn("open")
	anonymous := connect(t, server.addr, client.WithTLS(&tls.Config{RootCAs: mutual.RootCAs}), client.WithTimeout(time.Second))
	if _, err := anonymous.Legend(t.Context()); err == nil {
		t.Error("served without a certificate")
	}
}

func TestAFullServerIsTriedUntilItHasRoom(t *testing.T) {
	frames := connect(t, startProcess(t, "127.0.0.1:0", "--max-streams", "1").addr)
	first := newAgent(t, frames.Conversation())
	first.turn("open")
	time.AfterFunc(100*time.Millisecond, first.Close)
	newAgent(t, frames.Conversation()).turn("open")
}
