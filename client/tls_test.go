package client_test

import (
	"crypto/ed25519"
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

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/client"
)

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned makes one certificate that serves as the authority, the server's and the client's.
func selfSigned(t *testing.T) (certFile, keyFile string, mutual *tls.Config) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "desk"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	certFile = writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	keyFile = writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	must(t, err)
	mutual = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	mutual.RootCAs.AddCert(pair.Leaf)
	return certFile, keyFile, mutual
}

func TestTLSAndToken(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	certFile, keyFile, mutual := selfSigned(t)
	server := startProcess(t, "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", keyFile, "--tokens-file", writeFile(t, []byte("desk "+token+"\n")))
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
