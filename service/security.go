package service

import (
	"context"
	"errors"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/kernelframe/kernelframe/service/internal/admission"
	"github.com/kernelframe/kernelframe/service/internal/security"
)

// Security names the files that protect a server. Each is read again when it changes.
type Security struct {
	// CertFile and KeyFile turn on TLS.
	CertFile, KeyFile string
	// ClientCAFile makes callers show a certificate from one of its authorities.
	ClientCAFile string
	// TokensFile makes callers show one of its bearer tokens.
	TokensFile string
}

// Protects reports whether callers are both encrypted and authenticated.
func (s Security) Protects() bool {
	return s.CertFile != "" && (s.ClientCAFile != "" || s.TokensFile != "")
}

func (s *Server) loadSecurity(files Security) (err error) {
	if (files.CertFile == "") != (files.KeyFile == "") || files.ClientCAFile != "" && files.CertFile == "" {
		return errors.New("TLS needs both a certificate and its key")
	}
	s.policy.ClientCertificate = files.ClientCAFile != ""
	if files.CertFile != "" {
		if s.certs, err = security.LoadCertificates(files.CertFile, files.KeyFile, files.ClientCAFile); err != nil {
			return err
		}
	}
	if files.TokensFile != "" {
		s.policy.Tokens, err = security.LoadTokens(files.TokensFile, s.config.Limits.Streams)
	}
	return err
}

// pollFiles reloads the certificates and the tokens if they have changed, and starts the series of new callers.
func (s *Server) pollFiles() {
	s.poll("tls", s.certs.Poll, "the old files stay in use")
	s.poll("tokens", s.policy.Tokens.Poll, "only the tokens on sound lines count")
	for name := range s.policy.Callers() {
		s.metrics.Meet(name)
	}
}

func (s *Server) poll(files string, poll func() (bool, error), afterFault string) {
	failing := s.metrics.ReloadFailing.WithLabelValues(files)
	if tried, err := poll(); err != nil {
		failing.Set(1)
		s.config.Log.Error("reload failed, so "+afterFault, "files", files, "error", err)
	} else if tried {
		failing.Set(0)
		s.config.Log.Info("reloaded", "files", files)
	}
}

type callerKey struct{}

// authenticate is the function behind go-grpc-middleware's auth interceptors.
func (s *Server) authenticate(ctx context.Context) (context.Context, error) {
	from, _ := peer.FromContext(ctx)
	info, _ := from.AuthInfo.(credentials.TLSInfo)
	bearer, _ := auth.AuthFromMD(ctx, "bearer")
	caller, err := s.policy.Identify(&info.State, bearer, "authorization: Bearer TOKEN")
	if err != nil {
		return nil, s.frames.refuse("", err).Err()
	}
	logging.AddFields(ctx, logging.Fields{"caller", caller.Name})
	return context.WithValue(ctx, callerKey{}, caller), nil
}

// callerOf has no name on a server that is not ours.
func callerOf(ctx context.Context) admission.Caller {
	caller, _ := ctx.Value(callerKey{}).(admission.Caller)
	return caller
}
