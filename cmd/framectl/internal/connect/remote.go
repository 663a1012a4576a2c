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
	"github.com/kernelframe/kernelframe/internal/traces"
)

// TokenVariable holds the bearer token, unless a file does. A flag would show it to other users.
const TokenVariable = "KERNELFRAME_TOKEN"

// Remote says how to reach a running server. The zero Remote stands for the embedded one.
type Remote struct {
	Addr           string
	TLS            bool // implied by any of the three files
	CA, Cert, Key  string
	TokenFile      string
	PlaintextToken bool
}

func (r Remote) dialOptions() ([]grpc.DialOption, error) {
	if strings.HasPrefix(r.Addr, "http://") || strings.HasPrefix(r.Addr, "https://") {
		return nil, errors.New("--addr takes HOST:PORT, not a URL; add --tls for an encrypted server")
	}
	transport, encrypted := insecure.NewCredentials(), r.TLS || r.CA+r.Cert+r.Key != ""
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
	if r.CA != "" {
		roots, err := traces.ReadText(r.CA)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("--tls-ca: %s has no PEM certificate", r.CA)
		}
	}
	if r.Cert+r.Key != "" {
		cert, certErr := traces.ReadText(r.Cert)
		key, keyErr := traces.ReadText(r.Key)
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
