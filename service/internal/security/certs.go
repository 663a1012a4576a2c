package security

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// LoadCertificates reads a certificate and its key, and the authorities for clients' certificates unless
// clientCAFile is empty. All are PEM.
func LoadCertificates(certFile, keyFile, clientCAFile string) (*Reloaded[tls.Config], error) {
	paths := []string{certFile, keyFile}
	if clientCAFile != "" {
		paths = append(paths, clientCAFile)
	}
	return load(func(pems [][]byte, unread error) (*tls.Config, error) {
		if unread != nil {
			return nil, unread
		}
		pair, err := tls.X509KeyPair(pems[0], pems[1])
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certFile, keyFile, err)
		}
		// A resumed session would skip the check against rotated authorities.
		config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
		if clientCAFile != "" {
			// A client with no certificate may connect, for health. Policy refuses it the rest.
			config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
			if !config.ClientCAs.AppendCertsFromPEM(pems[2]) {
				return nil, fmt.Errorf("%s: there is no PEM certificate in it", clientCAFile)
			}
		}
		return config, nil
	}, paths...)
}

// Current returns settings that give each new connection the files as they are then.
func Current(files *Reloaded[tls.Config]) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return files.Get(), nil }}
}
