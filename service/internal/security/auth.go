// Package security names the caller of an RPC, from its bearer token or its client certificate, and
// keeps the tokens and the certificates in step with their files.
package security

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"

	"github.com/kernelframe/kernelframe/service/internal/admission"
)

// anonymous names the callers of a server that asks for no credentials.
const anonymous = "anonymous"

// Policy says what callers must show. With both parts set they must show both, and the token names them.
type Policy struct {
	Tokens            *Reloaded[Tokens]
	ClientCertificate bool
}

// Callers returns those that are known beforehand, each with its most open streams, or 0 for no cap.
func (p Policy) Callers() map[string]int {
	if p.Tokens != nil {
		return p.Tokens.Get().Caps
	} else if p.ClientCertificate {
		return nil
	}
	return map[string]int{anonymous: 0}
}

// Identify returns the caller, or why it is refused. It goes by a connection's TLS, if it has any, and by a token,
// which is sent in that header.
func (p Policy) Identify(connection *tls.ConnectionState, bearer, header string) (admission.Caller, error) {
	name := anonymous
	if p.ClientCertificate {
		if connection == nil || len(connection.VerifiedChains) == 0 {
			return refuse("a client certificate is needed")
		}
		name = nameIn(connection.VerifiedChains[0][0])
	}
	if p.Tokens == nil {
		return admission.Caller{Name: name}, nil
	}
	if bearer == "" {
		return refuse("a token is needed: send the header " + header)
	}
	tokens, token := p.Tokens.Get(), digest(sha256.Sum256([]byte(bearer)))
	if name = tokens.nameOf(token); name == "" {
		return refuse("the token is not known")
	}
	revoked := func() bool { return p.Tokens.Get().names[token] == "" }
	return admission.Caller{Name: name, MaxStreams: tokens.Caps[name], Revoked: revoked}, nil
}

func refuse(message string) (admission.Caller, error) {
	return admission.Caller{}, &admission.Error{Cause: admission.Unauthenticated, Message: message}
}

func nameIn(certificate *x509.Certificate) string {
	var uri, host string
	if len(certificate.URIs) > 0 {
		uri = certificate.URIs[0].String()
	}
	if len(certificate.DNSNames) > 0 {
		host = certificate.DNSNames[0]
	}
	return cmp.Or(certificate.Subject.CommonName, uri, host, "unnamed")
}
