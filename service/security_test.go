package service_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

var tiny = servertest.JSON(`{"a":1}`)

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if got := servertest.Refusal(err); got != want {
		t.Fatalf("got %s (%v), want %s", got, err, want)
	}
}

// tryFrame opens a stream that stays open, and returns the error of its first frame.
func tryFrame(t *testing.T, client *servertest.Client) error {
	stream, err := client.TryOpen(t.Context())
	if err == nil {
		_, err = stream.Try(tiny)
	}
	return err
}

func replaceFile(t *testing.T, path, with string) {
	t.Helper()
	if err := os.Rename(with, path); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyHealthIsOpenWithoutCredentials(t *testing.T) {
	t.Parallel()
	var log servertest.Log
	ca := servertest.NewAuthority(t)
	own, client := ca.Issue(t, "server"), ca.Issue(t, "agent")
	server := servertest.Start(t, service.Config{
		Log:      slog.New(slog.NewJSONHandler(&log, nil)),
		Security: service.Security{CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: ca.CertFile, TokensFile: servertest.File(t, "desk s3cret")},
	})
	for _, options := range [][]grpc.DialOption{
		{ca.Trust(nil)},
		{ca.Trust(client)},
		{ca.Trust(nil), servertest.Bearer("s3cret")},
		{ca.Trust(client), servertest.Bearer("s3cret2")},
		{ca.Trust(client), servertest.Bearer("")},
	} {
		stranger := server.Dial(options...)
		if _, err := grpc_health_v1.NewHealthClient(stranger.Conn).Check(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, tryFrame(t, stranger), "Unauthenticated unauthenticated never")
		reflection, _ := grpc_reflection_v1.NewServerReflectionClient(stranger.Conn).ServerReflectionInfo(t.Context())
		_, err := reflection.Recv()
		wantRefusal(t, err, "Unauthenticated unauthenticated never")
	}
	if counted := server.Rejections("unauthenticated"); counted != 10 {
		t.Errorf("%d refusals were counted", counted)
	}
	forged := servertest.NewAuthority(t).Issue(t, "agent")
	wantRefusal(t, tryFrame(t, server.Dial(ca.Trust(forged), servertest.Bearer("s3cret"))), "Unavailable")
	wantRefusal(t, tryFrame(t, server.Dial(servertest.Bearer("s3cret"))), "Unavailable")

	stream := server.Dial(ca.Trust(client), servertest.Bearer("s3cret")).Open(t)
	stream.Frame(tiny)
	_, _ = stream.Try(servertest.JSON("{"))
	if logged := log.String(); !strings.Contains(logged, `"caller":"desk"`) || !strings.Contains(logged, `"cause":"invalid_request"`) || strings.Contains(logged, "s3cret") {
		t.Errorf("the log should have the caller and the cause, and no token:\n%s", logged)
	}
}

func TestCertificatesRotateUnderOpenStreams(t *testing.T) {
	t.Parallel()
	oldCA, newCA := servertest.NewAuthority(t), servertest.NewAuthority(t)
	own, next := oldCA.Issue(t, "server"), newCA.Issue(t, "server")
	oldClient, newClient := oldCA.Issue(t, "old"), newCA.Issue(t, "new")
	server := servertest.Start(t, service.Config{Security: service.Security{CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: oldCA.CertFile}})
	open := server.Dial(oldCA.Trust(oldClient)).Open(t)
	open.Frame(tiny)
	server.Await(`kernelframe_caller_streams_active{caller="old"}`, 1)

	replaceFile(t, own.CertFile, next.CertFile) // the key does not match yet
	server.Await(`kernelframe_reload_failing{files="tls"}`, 1)
	server.Dial(oldCA.Trust(oldClient)).Open(t).Frame(tiny)

	replaceFile(t, oldCA.CertFile, newCA.CertFile)
	replaceFile(t, own.KeyFile, next.KeyFile)
	server.Await(`kernelframe_reload_failing{files="tls"}`, 0)
	server.Dial(newCA.Trust(newClient)).Open(t).Frame(tiny)
	wantRefusal(t, tryFrame(t, server.Dial(newCA.Trust(oldClient))), "Unavailable")
	open.Frame(tiny)
}

func TestTokensAreReloadedAndWithdrawn(t *testing.T) {
	t.Parallel()
	var log servertest.Log
	file := servertest.File(t, "desk old\nlab kept")
	server := servertest.Start(t, service.Config{Log: slog.New(slog.NewJSONHandler(&log, nil)), Security: service.Security{TokensFile: file}})
	desk, lab := server.Dial(servertest.Bearer("old")).Open(t), server.Dial(servertest.Bearer("kept")).Open(t)
	desk.Frame(tiny)
	lab.Frame(tiny)

	replaceFile(t, file, servertest.File(t, "desk new\ns3cret\nlab kept"))
	server.Await(`kernelframe_reload_failing{files="tokens"}`, 1)
	_, err := desk.Recv()
	wantRefusal(t, err, "Unauthenticated unauthenticated never")
	wantRefusal(t, tryFrame(t, server.Dial(servertest.Bearer("old"))), "Unauthenticated unauthenticated never")
	server.Dial(servertest.Bearer("new")).Open(t).Frame(tiny)
	lab.Frame(tiny)

	replaceFile(t, file, servertest.File(t, "desk new\nlab kept"))
	server.Await(`kernelframe_reload_failing{files="tokens"}`, 0)
	if logged := log.String(); !strings.Contains(logged, "file:2: expected NAME TOKEN") || strings.Contains(logged, "s3cret") {
		t.Errorf("the log should have the bad line's number, and no token:\n%s", logged)
	}
}

func TestOneCallerCannotTakeEveryStream(t *testing.T) {
	server := servertest.Start(t, service.Config{
		Limits:   service.Limits{Streams: 6},
		Security: service.Security{TokensFile: servertest.File(t, "\ufeff# teams\r\n\r\nleaky a\r\nsmall b 1 # capped\r\nsmall b2\r\nlast c\r\n")},
	})
	for _, step := range []struct {
		token   string
		streams int
		then    string
	}{{"a", 3, "caller_streams"}, {"b", 1, "caller_streams"}, {"b2", 0, "caller_streams"}, {"c", 2, "streams"}} {
		client := server.Dial(servertest.Bearer(step.token))
		for range step.streams {
			client.Open(t).Frame(tiny)
		}
		wantRefusal(t, tryFrame(t, client), "ResourceExhausted "+step.then+" elsewhere")
	}
	for series, want := range map[string]float64{
		`kernelframe_caller_streams_active{caller="leaky"}`:                          3,
		`kernelframe_caller_streams_limit{caller="small"}`:                           1,
		`kernelframe_caller_rejections_total{caller="small",cause="caller_streams"}`: 2,
		`kernelframe_caller_rejections_total{caller="last",cause="streams"}`:         1,
		`kernelframe_caller_rejections_total{caller="last",cause="memory"}`:          0,
		`kernelframe_streams_limit`:                                                  6,
	} {
		if got := server.Metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
}

func TestBadFilesAreNamedAndNotQuoted(t *testing.T) {
	own := servertest.NewAuthority(t)
	tokens := func(content string) service.Security {
		return service.Security{TokensFile: servertest.File(t, content)}
	}
	for want, security := range map[string]service.Security{
		"file:2: expected NAME TOKEN":              tokens("a b\ns3cret"),
		"file:1: MAX_STREAMS must be":              tokens("a b s3cret"),
		"file:1: a name is":                        tokens("s3cret= a"),
		"file:1: the name looks like a token":      tokens(strings.Repeat("9f", 32) + " s3cret"),
		"file:1: a token must be printable":        tokens("a s3cretß"),
		"file:2: an earlier line has the same":     tokens("a s3cret\nb s3cret"),
		"file:2: an earlier line gives this name":  tokens("a s3cret 1\na c 2"),
		"file: there is no token":                  tokens("# s3cret"),
		"no such file":                             {TokensFile: own.CertFile + ".missing"},
		"TLS needs both":                           {ClientCAFile: own.CertFile},
		"failed to find any PEM data in key input": {CertFile: own.CertFile, KeyFile: servertest.File(t, "s3cret")},
		"file: there is no PEM certificate in it":  {CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: own.KeyFile},
	} {
		if _, err := service.NewServer(service.Config{Security: security}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOneCallerCannotTakeAllTheMemory(t *testing.T) {
	server := servertest.Start(t, service.Config{
		Limits:   service.Limits{MemoryBytes: 16 << 20},
		Security: service.Security{TokensFile: servertest.File(t, "leaky a\nother b")},
	})
	leaky, large := server.Dial(servertest.Bearer("a")), servertest.JSON(servertest.Wide(4000))
	var err error
	for err == nil {
		_, err = leaky.Open(t).Try(large)
	}
	wantRefusal(t, err, "ResourceExhausted caller_streams elsewhere")
	server.Dial(servertest.Bearer("b")).Open(t).Frame(large)
}
