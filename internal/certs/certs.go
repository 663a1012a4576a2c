// Package certs gives a server TLS settings that follow its certificate files.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/kernelframe/kernelframe/internal/reload"
)

// Files holds what the files last said.
type Files struct{ *reload.Value[tls.Config] }

// Load reads a certificate and its key, and the authorities for clients' certificates unless
// clientCAFile is empty. All are PEM.
func Load(certFile, keyFile, clientCAFile string) (*Files, error) {
	paths := []string{certFile, keyFile}
	if clientCAFile != "" {
		paths = append(paths, clientCAFile)
	}
	value, err := reload.Load(func(pems [][]byte) (*tls.Config, error) {
		pair, err := tls.X509KeyPair(pems[0], pems[1])
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certFile, keyFile, err)
		}
		// A resumed session would skip the check against rotated authorities.
		config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
		if clientCAFile != "" {
			// A client with no certificate may connect, for health. Package auth refuses it the rest.
			config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
			if !config.ClientCAs.AppendCertsFromPEM(pems[2]) {
				return nil, fmt.Errorf("%s: there is no PEM certificate in it", clientCAFile)
			}
		}
		return config, nil
	}, paths...)
	return &Files{value}, err
}

// Config returns settings that give each new connection the current files.
func (f *Files) Config() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return f.Get(), nil }}
}

// Expiry returns when the current certificate ends.
func (f *Files) Expiry() time.Time { return f.Get().Certificates[0].Leaf.NotAfter }
