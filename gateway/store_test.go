package gateway_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

type redisServer struct {
	t       *testing.T
	url     string
	command *exec.Cmd
}

func startRedis(t *testing.T) *redisServer {
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("this needs redis-server, as from apt-get install redis-server")
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = free.Close()
	r := &redisServer{t: t, url: "redis://" + free.Addr().String()}
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *redisServer) start() {
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(r.url, "redis://"))
	r.command = exec.Command("redis-server", "--bind", host, "--port", port, "--save", "", "--dir", r.t.TempDir())
	must(0, r.command.Start())
	servertest.Eventually(r.t, "Redis answers", func() bool { return r.do("PING") == "PONG" })
}

// do returns the reply as text.
func (r *redisServer) do(command string, arguments ...any) string {
	conn, err := redis.DialURL(r.url)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = conn.Close() }()
	reply := must(conn.Do(command, arguments...))
	if text, ok := reply.([]byte); ok {
		return string(text)
	}
	return fmt.Sprint(reply)
}

func (r *redisServer) stop() {
	_ = r.command.Process.Kill()
	_ = r.command.Wait()
}

func expectNoSecrets(t *testing.T, text string, more ...string) {
	t.Helper()
	for _, secret := range append(more, providerKey, question, rules, "Noted.") {
		if text == "" || strings.Contains(text, secret) {
			t.Errorf("found %q in %.2000s", secret, text)
		}
	}
}

func logsIn(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*"))) }

func TestTheEmbeddedStoreIsPrivateAndOutlivesACrash(t *testing.T) {
	mock, dir := startMock(t), filepath.Join(t.TempDir(), "frames")
	a := newAgent(t, start(t, mock.URL, "--store="+dir, "--log-level=debug"), mock, prompt.Anthropic, binding)
	a.thread = "user-7"
	for n := range 3 {
		a.turn(n)
	}
	a.post(`{"harbour":1,"harbour":2}`, false)
	servertest.Eventually(t, "all is logged", func() bool { return strings.Count(a.via.Log.String(), "finished request") == 4 })
	_, metrics := a.via.Get("/metrics")
	expectNoSecrets(t, a.via.Log.String()+metrics, a.thread, "harbour")
	must(0, a.via.Kill())
	a.via.ExitCode()

	file := logsIn(dir)[0]
	stored := must(os.ReadFile(file))
	expectNoSecrets(t, file+string(stored), a.thread)
	if must(os.Stat(dir)).Mode().Perm() != 0o700 || must(os.Stat(file)).Mode().Perm() != 0o600 {
		t.Error("others can read the store")
	}
	must(0, os.WriteFile(file, append(stored, "\nmemory {\"Turns\":[]}\n{\"v\":2,\"id\":\"1\"}\n{\"v\":1,\"id\":\"torn"...), 0o600))
	a.via = start(t, mock.URL, "--store="+dir)
	a.expect(a.turn(3), 4, 3)
	a.expect(a.turn(4), 5, 4)

	must(0, os.RemoveAll(dir))
	a.expect(a.turn(5), 1, 0)

	old := time.Now().Add(-169 * time.Hour)
	must(0, os.Chtimes(file, old, old))
	a.expect(a.turn(5), 1, 0)
	must(0, os.Chtimes(file, old, old))
	start(t, mock.URL, "--store="+dir)
	servertest.Eventually(t, "the expired thread is swept", func() bool { return len(logsIn(dir)) == 0 })
}

// testdata/format1 has a store, and the next request of two of its threads. Never write it again: add another.
func TestAStoreOfFormat1Opens(t *testing.T) {
	const saved = "testdata/format1"
	mock, dir := startMock(t), t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(saved+"/store")))
	server := start(t, mock.URL, "--store="+dir)
	for provider, model := range map[prompt.Provider]string{prompt.Anthropic: binding, prompt.Bedrock: "us.anthropic." + binding + "-v1:0"} {
		a := newAgent(t, server, mock, provider, model)
		path, _ := a.request("", false)
		if status, body := send(http.MethodPost, a.url(path), string(must(os.ReadFile(fmt.Sprintf("%s/%s.json", saved, provider))))); status != http.StatusOK {
			t.Fatal(body)
		}
		a.expectState(stateOf(4))
		a.expect(a.session.Last(), 3, 2) // the thread was deleted after two turns
	}
}

func TestAbandonedBranchesDoNotPileUp(t *testing.T) {
	mock, dir := startMock(t), t.TempDir()
	a := newAgent(t, start(t, mock.URL, "--store="+dir), mock, prompt.Anthropic, binding)
	a.turn(0)
	a.turn(1)
	file := logsIn(dir)[0]
	log, frame := must(os.ReadFile(file)), strings.Repeat("x", 1<<20)
	for id := range 13 {
		log = fmt.Appendf(log, `{"v":1,"id":"%d","keep":[{"op":2,"path":["0"],"value":%q}],"at":"%d"}`+"\n", 2*id+2, frame, time.Now().UnixNano())
	}
	must(0, os.WriteFile(file, log, 0o600))
	for n := 2; n < 5; n++ {
		a.expect(a.turn(n), n+1, n)
	}
	if size := must(os.Stat(file)).Size(); size < 3<<20 || size > 5<<20 {
		t.Errorf("the log has %d bytes", size)
	}
}
