//go:build deploy

package deploy_test

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var operator = flag.String("operator", "", "the Prometheus Operator's module and version, for its CRDs")

func TestKubernetesAdmitsEveryVariant(t *testing.T) {
	site := newSite(t)
	kubectl := startAPIServer(t, site)
	output(t, kubectl("", "apply", "-f", "kubernetes/base/namespace.yaml"))
	var module struct{ Dir string }
	must(t, json.Unmarshal([]byte(output(t, command(t, "go", "mod", "download", "-json", *operator))), &module))
	for _, kind := range []string{"servicemonitors", "prometheusrules"} {
		output(t, kubectl("", "create", "-f", filepath.Join(module.Dir, "example/prometheus-operator-crd/monitoring.coreos.com_"+kind+".yaml")))
	}
	output(t, kubectl("", "wait", "--for=condition=Established", "crd", "--all"))
	dryRun := func(manifests string) *exec.Cmd {
		return kubectl(manifests, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
	}
	t.Log(output(t, dryRun(output(t, command(t, "make", "-s", "--no-print-directory", "prometheus-rule")))))

	overlays, err := filepath.Glob("kubernetes/overlays/*")
	must(t, err)
	for _, variant := range append(overlays, "kubernetes/base") {
		manifests := output(t, kubectl("", "kustomize", variant))
		// Pod Security only warns of a Deployment. It is a pod that it refuses.
		spec := podSpec(t, output(t, kubectl(manifests, "create", "--dry-run=client", "-o=json", "-f", "-")))
		pod := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"from-template"},"spec":` + spec + `}`
		t.Logf("%s\n%s%s", variant, output(t, dryRun(manifests)), output(t, dryRun(pod)))

		unsafe := strings.ReplaceAll(pod, `"allowPrivilegeEscalation": false`, `"allowPrivilegeEscalation": true`)
		if said, err := dryRun(unsafe).CombinedOutput(); err == nil || !strings.Contains(string(said), `violates PodSecurity "restricted`) {
			t.Errorf("%s: the restricted level is not in force: %s", variant, said)
		}

		var containers struct{ Containers, InitContainers []container }
		must(t, json.Unmarshal([]byte(spec), &containers))
		all := slices.Concat(containers.Containers, containers.InitContainers)
		server := slices.IndexFunc(all, func(c container) bool { return c.Name == "frame-server" })
		if server < 0 {
			t.Fatalf("%s has no server", variant)
		}
		site.startsWith(all[server].Args, "/secrets")
	}
}

type container struct {
	Name string
	Args []string
}

func podSpec(t *testing.T, objects string) string {
	for decoder := json.NewDecoder(strings.NewReader(objects)); ; {
		var object struct {
			Kind string
			Spec struct {
				Template struct{ Spec json.RawMessage }
			}
		}
		must(t, decoder.Decode(&object))
		if object.Kind == "Deployment" {
			return string(object.Spec.Template.Spec)
		}
	}
}

// startAPIServer returns a kubectl that knows this server alone, whatever cluster the user has set up.
func startAPIServer(t *testing.T, site *site) func(input string, args ...string) *exec.Cmd {
	dir, store, peer, address := t.TempDir(), "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t)
	background(t, command(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	token := rand.Text()
	background(t, command(t, "kube-apiserver", "--etcd-servers", store,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type=none",
		"--tls-cert-file", site.secret("tls.crt"), "--tls-private-key-file", site.secret("tls.key"),
		"--token-auth-file", write(t, filepath.Join(dir, "users.csv"), token+",admin,1,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-key-file", site.secret("tls.crt"), "--service-account-signing-key-file", site.secret("tls.key"),
		"--service-account-issuer=https://"+address, "--service-cluster-ip-range=10.0.0.0/24",
		"--disable-admission-plugins=ServiceAccount")) // no controller runs to make the default account
	config := write(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: kernelframe}}]
current-context: test
`, address, site.secret("ca.crt"), token))
	kubectl := func(input string, args ...string) *exec.Cmd {
		cmd := command(t, "kubectl", append(args, "--kubeconfig", config, "--cache-dir", filepath.Join(dir, "cache"))...)
		cmd.Stdin = strings.NewReader(input)
		return cmd
	}
	eventually(t, "the API server", func() error { return kubectl("", "get", "--raw=/readyz").Run() })
	return kubectl
}
