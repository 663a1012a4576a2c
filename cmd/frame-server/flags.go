package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"runtime/debug"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/service"
)

type flags struct {
	Listen        string `default:"127.0.0.1:50051" help:"Address for gRPC. Any but loopback needs TLS and authentication, or --insecure."`
	MetricsListen string `default:"127.0.0.1:9464" help:"Address for /metrics, /healthz and /readyz."`
	Private       bool   `env:"-" help:"Serve only this user, on a new Unix socket and no port. Print its target, and exit when standard input ends."`
	PrivatePipe   bool   `env:"-" help:"As --private, but on a Windows named pipe."`

	HTTPListen string            `group:"Gateway" name:"http-listen" placeholder:"ADDR" help:"Address for /v1/prepare and the proxy, under the same rules as --listen."`
	Upstream   map[string]string `group:"Gateway" placeholder:"NAME=URL" help:"Send /proxy/NAME/... to this URL. Repeat it for each provider."`
	Store      string            `group:"Gateway" placeholder:"PATH|URL" help:"Where the proxy keeps frames: a directory, or redis://... Unset, it is in the user's cache directory."`
	StoreTTL   time.Duration     `group:"Gateway" name:"store-ttl" default:"168h" help:"Forget a thread's frames this long after its last request."`
	Shadow     bool              `group:"Gateway" help:"Forward each request as it came, and report what frames would have saved."`

	MaxRequestBytes  byteCount `group:"Limits" default:"4MiB" help:"Size of one request."`
	MaxDepth         int       `group:"Limits" default:"512" help:"Nesting in a state."`
	MaxCells         int       `group:"Limits" default:"500000" help:"Cells in a kernel."`
	MaxRenderedBytes byteCount `group:"Limits" default:"8MiB" help:"Size of the complete kernel and the panes, as text."`
	MaxStreams       int       `group:"Limits" default:"20000" help:"Open streams."`
	MaxMemoryBytes   byteCount `group:"Limits" default:"704MiB" help:"Memory held for clients. Give the process an eighth more, and 128 MiB."`

	IdleTimeout      time.Duration `group:"Time" default:"1h" help:"Close a stream that has had no request for this long."`
	SendTimeout      time.Duration `group:"Time" default:"30s" help:"Cut off a client that takes this long to read a response, or to finish a request."`
	Keepalive        time.Duration `group:"Time" default:"30s" help:"Ping a peer that is silent for this long, and give it as long to answer."`
	MaxStreamAge     time.Duration `group:"Time" default:"0" help:"Ask a stream to move after about this long. 0 is never."`
	MaxConnectionAge time.Duration `group:"Time" default:"5m" help:"Have clients put new streams on a new connection after about this long. 0 is never."`
	DrainDelay       time.Duration `group:"Time" default:"0" help:"On SIGTERM, go on serving for this long while not ready."`
	DrainTimeout     time.Duration `group:"Time" default:"10s" help:"Then wait at most this long for streams to end."`

	TLSCert     string `group:"Security" placeholder:"FILE" help:"PEM certificate chain. Turns on TLS."`
	TLSKey      string `group:"Security" placeholder:"FILE" help:"PEM key of the certificate."`
	TLSClientCA string `group:"Security" placeholder:"FILE" name:"tls-client-ca" help:"PEM authorities. Callers need a certificate from one."`
	TokensFile  string `group:"Security" placeholder:"FILE" help:"Lines of NAME TOKEN [MAX_STREAMS]. Callers need one of the tokens."`
	Insecure    bool   `group:"Security" help:"Serve any address without TLS or authentication, as inside a mesh."`
	Pprof       bool   `group:"Security" help:"Serve /debug/pprof on the metrics address. Profiles are open to whoever can reach it."`

	LogLevel   slog.Level       `default:"info" help:"debug, info, warn or error."`
	CheckReady bool             `env:"-" help:"Ask the server on --metrics-listen whether it is ready, and exit 0 or 1."`
	Version    kong.VersionFlag `env:"-" help:"Print the version."`
}

// byteCount is a number of bytes, with or without a unit such as MiB.
type byteCount int

func (b *byteCount) UnmarshalText(text []byte) error {
	count, err := humanize.ParseBytes(string(text))
	if err != nil || count > math.MaxInt/2 {
		return fmt.Errorf("expected a size such as 4194304 or 4MiB, but got %q", text)
	}
	*b = byteCount(count)
	return nil
}

// version is for builds without git: -ldflags "-X main.version=v1.2.3".
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// Validate is called by kong.
func (f *flags) Validate() error {
	switch {
	case f.private(): // it has no address and no gateway
	case f.MetricsListen == "": // Go would take it for a random port on every address
		return errors.New("--metrics-listen needs an address, such as 127.0.0.1:9464")
	case len(f.Upstream) > 0 && f.HTTPListen == "":
		return errors.New("--upstream needs --http-listen")
	case len(f.Upstream) == 0 && (f.Shadow || f.Store != ""):
		return errors.New("--shadow and --store need an --upstream")
	}
	const forever = time.Duration(math.MaxInt64 / 2)
	return errors.Join(
		between("max-request-bytes", f.MaxRequestBytes, 1, math.MaxInt32),
		between("max-depth", f.MaxDepth, 1, notation.MaxDepth),
		between("max-cells", f.MaxCells, 1, math.MaxInt32),
		between("max-rendered-bytes", f.MaxRenderedBytes, 1, 1<<30),
		between("max-streams", f.MaxStreams, 1, 1<<30),
		between("max-memory-bytes", f.MaxMemoryBytes, 1<<20, math.MaxInt),
		between("idle-timeout", f.IdleTimeout, time.Millisecond, forever),
		between("send-timeout", f.SendTimeout, time.Millisecond, forever),
		between("keepalive", f.Keepalive, time.Second, forever),
		between("max-stream-age", f.MaxStreamAge, 0, forever),
		between("max-connection-age", f.MaxConnectionAge, 0, forever),
		between("store-ttl", f.StoreTTL, time.Second, forever/2),
		between("drain-delay", f.DrainDelay, 0, forever),
		between("drain-timeout", f.DrainTimeout, 0, forever),
	)
}

func between[T ~int | ~int64](flag string, value, least, most T) error {
	switch {
	case value < least:
		return fmt.Errorf("--%s must be at least %v", flag, least)
	case value > most:
		return fmt.Errorf("--%s must be at most %v", flag, most)
	}
	return nil
}

func (f *flags) config(log *slog.Logger) service.Config {
	return service.Config{
		Limits: service.Limits{
			RequestBytes: int(f.MaxRequestBytes), Depth: f.MaxDepth, Cells: f.MaxCells,
			RenderedBytes: int(f.MaxRenderedBytes), Streams: f.MaxStreams, MemoryBytes: int(f.MaxMemoryBytes),
		},
		Timeouts: service.Timeouts{
			Idle: f.IdleTimeout, Send: f.SendTimeout, Keepalive: f.Keepalive,
			StreamAge: f.MaxStreamAge, ConnectionAge: f.MaxConnectionAge,
		},
		Security: f.security(),
		Log:      log,
		Version:  buildVersion(),
	}
}

func (f *flags) private() bool { return f.Private || f.PrivatePipe }

func (f *flags) security() service.Security {
	return service.Security{CertFile: f.TLSCert, KeyFile: f.TLSKey, ClientCAFile: f.TLSClientCA, TokensFile: f.TokensFile}
}

// listen resolves a flag's value once, so that the address which is checked is the one that is bound.
func (f *flags) listen(flag, value string) (listener net.Listener, err error) {
	address, err := net.ResolveTCPAddr("tcp", value)
	if err == nil && !f.mayServe(address.IP) {
		return nil, fmt.Errorf("%s %s is not loopback, so it needs TLS (--tls-cert, --tls-key) and "+
			"authentication (--tokens-file or --tls-client-ca), or else --insecure", flag, value)
	} else if err == nil {
		listener, err = net.ListenTCP("tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

func (f *flags) mayServe(ip net.IP) bool {
	return ip.IsLoopback() || f.security().Protects() || f.Insecure
}
