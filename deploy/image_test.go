//go:build deploy

package deploy_test

import (
	"debug/elf"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

// With no Docker engine, this runs the Dockerfile's build command on the files that .dockerignore lets through.
// That build shares no cache with any other and takes minutes, so the quick form only plans it, and builds with
// the usual settings.
func TestImageHasAStaticServer(t *testing.T) {
	t.Parallel()
	context, root := t.TempDir(), os.DirFS("..")
	for _, allowed := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllStringSubmatch(read(t, "../.dockerignore"), -1) {
		paths, _ := fs.Glob(root, allowed[1])
		for _, path := range paths {
			must(t, fs.WalkDir(root, path, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !strings.Contains(path, "/testdata/") {
					write(t, filepath.Join(context, path), read(t, "../"+path))
				}
				return err
			}))
		}
	}
	dockerfile := read(t, "Dockerfile")
	build := regexp.MustCompile(`RUN (.*go build.*)`).FindStringSubmatch(dockerfile)[1]
	program := filepath.Join(context, regexp.MustCompile(`COPY --from=build /src/(\S+)`).FindStringSubmatch(dockerfile)[1])
	run := func(script string) string {
		compile := command(t, "sh", "-c", script)
		compile.Dir, compile.Env = context, append(os.Environ(), "VERSION=v9.9.9", "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
		return output(t, compile)
	}
	if *long {
		run(build)
		expectStatic(t, program)
	} else {
		if plan := run(strings.Replace(build, "go build", "go build -n", 1) + " 2>&1"); strings.Contains(plan, "packagefile runtime/cgo=") {
			t.Error("the server would be linked with cgo")
		}
		run(strings.NewReplacer("CGO_ENABLED=0", "", "-trimpath", "").Replace(build))
	}
	if version := output(t, command(t, program, "--version")); !strings.Contains(version, "v9.9.9") {
		t.Errorf("the version is %s", version)
	}
	server, err := replica.Start(lifetime(t), program)
	must(t, err)
	defer server.Kill()
	output(t, command(t, program, regexp.MustCompile(`HEALTHCHECK.*"(--[\w-]+)"`).FindStringSubmatch(dockerfile)[1], "--metrics-listen", server.Metrics))
	help := output(t, command(t, program, "--help"))
	for _, variable := range regexp.MustCompile(`KERNELFRAME_\w+`).FindAllString(dockerfile, -1) {
		if !strings.Contains(help, "$"+variable+")") {
			t.Errorf("the server does not read %s", variable)
		}
	}
}

func expectStatic(t *testing.T, program string) {
	binary, err := elf.Open(program)
	must(t, err)
	defer func() { _ = binary.Close() }()
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the server is not static: it has %s", segment.Type)
		}
	}
}

func TestComposeFile(t *testing.T) {
	var project struct {
		Services map[string]struct {
			Command []string
			Ports   []struct {
				HostIP string `json:"host_ip"`
			}
			Volumes []struct{ Type, Source string }
		}
		Secrets map[string]struct{ File string }
	}
	must(t, json.Unmarshal([]byte(output(t, command(t, "docker-compose", "config", "--format=json"))), &project))
	for name, service := range project.Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port beyond loopback", name)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	site := newSite(t)
	for _, secret := range project.Secrets {
		read(t, site.secret(filepath.Base(secret.File)))
	}
	site.startsWith(project.Services["kernelframe"].Command, "/run/secrets")
}

// startsWith checks that the server starts with a container's arguments, though on free loopback ports.
func (s *site) startsWith(args []string, mount string) {
	s.t.Helper()
	if len(args) == 0 {
		s.t.Fatal("the container has no arguments")
	}
	local := strings.NewReplacer(mount, s.secrets, "127.0.0.1:50051", "127.0.0.1:0", "=:8080", "=127.0.0.1:0\n--store="+s.t.TempDir())
	server, err := replica.Start(lifetime(s.t), s.server, strings.Split(local.Replace(strings.Join(args, "\n")), "\n")...)
	must(s.t, err)
	server.Kill()
}
