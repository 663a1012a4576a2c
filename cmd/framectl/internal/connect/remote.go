package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/kernelframe/kernelframe/internal/bearer"
	"github.com/kernelframe/kernelframe/traces"
)

// TokenVariable holds the bearer token, unless a file does. A flag would show it to other users.
const TokenVariable = "KERNELFRAME_TOKEN"

// Remote is the flags that say how to reach a running server. The zero Remote stands for the embedded one.
type Remote struct {
	Addr           string `placeholder:"HOST:PORT" help:"Its address. Without it, a server is embedded."`
	TLS            bool   `help:"Use TLS, and trust the system's roots."`
	TLSCA          string `name:"tls-ca" placeholder:"FILE" help:"Use TLS, and trust these certificates."`
	TLSCert        string `and:"identity" placeholder:"FILE" help:"A client certificate."`
	TLSKey         string `and:"identity" placeholder:"FILE" help:"Its key."`
	TokenFile      string `placeholder:"FILE" help:"A file that holds the bearer token. The default is $$KERNELFRAME_TOKEN."`
	PlaintextToken bool   `help:"Send the token beyond loopback without TLS."`
}

func (r Remote) dialOptions() ([]grpc.DialOption, error) {
	if strings.HasPrefix(r.Addr, "http://") || strings.HasPrefix(r.Addr, "https://") {
		return nil, errors.New("--addr takes HOST:PORT, not a URL; add --tls for an encrypted server")
	}
	transport, encrypted := insecure.NewCredentials(), r.TLS || r.TLSCA+r.TLSCert+r.TLSKey != ""
	if encrypted {
		config, err := r.tlsConfig()
		if err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(config)
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(transport)}
	token, err := r.token()
	if token == "" || err != nil {
		return options, err
	}
	if !encrypted && !r.PlaintextToken && bearer.LeavesMachine(r.Addr) {
		return nil, errors.New("the token would leave this machine unencrypted: add --tls, or --plaintext-token")
	}
	return append(options, grpc.WithPerRPCCredentials(bearer.Token(token))), nil
}

func (r Remote) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if r.TLSCA != "" {
		roots, err := traces.ReadText(r.TLSCA)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("--tls-ca: %s has no PEM certificate", r.TLSCA)
		}
	}
	if r.TLSCert+r.TLSKey != "" {
		cert, certErr := traces.ReadText(r.TLSCert)
		key, keyErr := traces.ReadText(r.TLSKey)
		pair, err := tls.X509KeyPair(cert, key)
		if err := cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (r Remote) token() (string, error) {
	source, token := TokenVariable, os.Getenv(TokenVariable)
	if r.TokenFile != "" {
		text, err := traces.ReadText(r.TokenFile)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		source, token = r.TokenFile, string(text)
	}
	token = strings.TrimSpace(token)
	if token == "" && r.TokenFile != "" || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return "", fmt.Errorf("%s must hold one token of visible ASCII characters, and nothing else", source)
	}
	return token, nil
}
