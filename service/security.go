package service

import (
	"context"
	"errors"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"

	"github.com/kernelframe/kernelframe/service/internal/admission"
	"github.com/kernelframe/kernelframe/service/internal/metrics"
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

const pollPeriod = 500 * time.Millisecond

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

// followFiles reloads the certificates and the tokens until ctx ends.
func (s *Server) followFiles(ctx context.Context) {
	ticker := time.NewTicker(pollPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if s.certs != nil {
			s.poll(metrics.FilesTLS, s.certs.Poll, "the old files stay in use")
		}
		if s.policy.Tokens != nil {
			s.poll(metrics.FilesTokens, s.policy.Tokens.Poll, "only the tokens on sound lines count")
		}
	}
}

func (s *Server) poll(files string, poll func() (bool, error), afterFault string) {
	switch tried, err := poll(); {
	case err != nil:
		s.metrics.ReloadFailing.WithLabelValues(files).Set(1)
		s.config.Log.Error("reload failed, so "+afterFault, "files", files, "error", err)
	case tried:
		s.metrics.ReloadFailing.WithLabelValues(files).Set(0)
		s.config.Log.Info("reloaded", "files", files)
	}
}

type callerKey struct{}

// authenticate is the function behind go-grpc-middleware's auth interceptors.
func (s *Server) authenticate(ctx context.Context) (context.Context, error) {
	caller, err := s.policy.Identify(ctx)
	if err != nil {
		return nil, s.frames.refuse("", err).Err()
	}
	s.metrics.Callers.Label(caller.Name)
	logging.AddFields(ctx, logging.Fields{"caller", caller.Name})
	return context.WithValue(ctx, callerKey{}, caller), nil
}

// callerOf has no name on a server that is not ours.
func callerOf(ctx context.Context) admission.Caller {
	caller, _ := ctx.Value(callerKey{}).(admission.Caller)
	return caller
}
