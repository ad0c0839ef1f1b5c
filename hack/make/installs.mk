.PHONY: test-installs
test-installs: test-tools $(GITOPS_CONTROLLERS) $(CONDA_TOOLS) $(SYFT) ## Try the installs with Argo CD, Flux, OpenTofu and runc, and check the workflows (Linux; needs micromamba)
	$(BIN)/conda/bin/actionlint .github/workflows/*.yaml examples/ci/*.yaml
	@# The release's programs are compiled first, so that no test waits on a busy machine.
	@CGO_ENABLED=0 hack/tools/go-build.sh 'the static programs' -trimpath ./cmd/...
	TEST_GOGC=$(TEST_GOGC) go test -count=1 -timeout 30m -parallel $(TEST_JOBS) -tags installs -run '^TestInstalls' $(TEST_FLAGS) ./test/packaging
