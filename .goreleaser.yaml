# The plugin's archives and krew manifest. Run "make dist": hack/release sets the variables, and fills in
# the two settings in capitals, for which goreleaser takes no template.
version: 2
project_name: kubectl-trunkcompat
dist: WORK_DIR

snapshot:
  version_template: '{{ trimprefix .Env.RELEASE "v" }}'

builds:
  - main: ./cmd/kubectl-trunkcompat
    targets: [TARGETS]
    env: ['{{ if eq .Env.QUICK "false" }}CGO_ENABLED=0{{ end }}']
    flags: ['{{ if eq .Env.QUICK "false" }}-trimpath{{ end }}']
    ldflags: ['-s -w {{ .Env.LDFLAGS }}']
    # Dates and owners are fixed, so that the same source gives the same archive. Zip has no date before 1980.
    mod_timestamp: '315532800'

archives:
  - name_template: '{{ .ProjectName }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    format_overrides: [{goos: windows, formats: [zip]}]
    builds_info: {owner: root, group: root}
    files:
      - src: LICENSE
        info: {owner: root, group: root, mode: 0o644, mtime: '1980-01-01T00:00:00Z'}

krews:
  - name: trunkcompat
    url_template: '{{ with .Env.DOWNLOAD_URL }}{{ trimsuffix . "/" }}/{{ end }}{{ .ArtifactName }}'
    short_description: Find and prevent nodes that get no trunk ENI
    description: |
      Shows which instance types an EKS cluster can give a trunk ENI, restricts
      Karpenter NodePools to them, and says why a pod that needs one is Pending.

# goreleaser takes its checksums before it writes the krew manifest, which ours cover. So hack/release takes them.
checksum:
  disable: true

release:
  disable: true
# No token is used, but goreleaser stops when it finds two.
force_token: github
