# `make release` runs this as a snapshot, which publishes nothing, and then packs the same binaries for pip and npm.
version: 2
project_name: kernelframe
dist: build/release

builds:
  - &build
    id: frame-server
    main: ./cmd/frame-server
    binary: "{{ .Os }}_{{ .Arch }}/frame-server"
    no_unique_dist_dir: true
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: framectl
    main: ./cmd/framectl
    binary: "{{ .Os }}_{{ .Arch }}/framectl"

archives:
  - name_template: "kernelframe_{{ .Os }}_{{ .Arch }}"
    strip_binary_directory: true
    files:
      - LICENSE
      - src: cmd/framectl/internal/page/uplot/LICENSE
        dst: LICENSE.uplot
    format_overrides:
      - goos: windows
        formats: [zip]

# The Makefile sums these archives together with the wheels and npm packages.
checksum:
  disable: true
release:
  disable: true
